apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: greeter
spec: {}
status:
  versions:
    - { name: operator, version: 0.0.1-snapshot }
    - { name: greeter, version: 0.0.1-snapshot }
  relatedObjects:
    - { group: "", resource: namespaces, name: example-greeter-operator }
    - { group: "", resource: namespaces, name: example-greeter }
