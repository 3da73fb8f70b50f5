apiVersion: v1
kind: Namespace
metadata:
  name: example-greeter-operator
---
apiVersion: v1
kind: Namespace
metadata:
  name: example-greeter
  labels:
    # Installer pods write to the nodes' disks.
    pod-security.kubernetes.io/enforce: privileged
