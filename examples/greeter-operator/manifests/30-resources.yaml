# After their creation, both are the administrator's.
apiVersion: examples.keelson.dev/v1
kind: Greeter
metadata:
  name: cluster
  annotations:
    release.openshift.io/create-only: "true"
spec:
  managementState: Managed
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter-config
  namespace: example-greeter
  annotations:
    release.openshift.io/create-only: "true"
data:
  greeting: Hello from NODE_NAME at revision REVISION
