apiVersion: examples.keelson.dev/v1
kind: Mirror
metadata:
  name: cluster
  annotations:
    # After its creation it is the administrator's.
    release.openshift.io/create-only: "true"
spec:
  managementState: Managed
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: platform
  namespace: example-mirror
  labels:
    examples.keelson.dev/original: "true"
data:
  version: 0.0.1-snapshot
---
apiVersion: v1
kind: Namespace
metadata:
  name: example-team
  labels:
    examples.keelson.dev/receives: "true"
