apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: database
spec: {}
status:
  versions:
    - { name: operator, version: 0.0.1-snapshot }
  relatedObjects:
    - { group: "", resource: namespaces, name: example-database }
