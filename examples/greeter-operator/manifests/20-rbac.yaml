apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: example-greeter-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator
  namespace: example-greeter-operator
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [greeter-lock]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator
  namespace: example-greeter-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-greeter-operator }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator
  namespace: example-greeter
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets, pods]
    verbs: [list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator
  namespace: example-greeter
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-greeter-operator }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: example-greeter-operator
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [examples.keelson.dev]
    resources: [greeters]
    verbs: [get, list, watch]
  - apiGroups: [examples.keelson.dev]
    resources: [greeters/status]
    verbs: [patch]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    verbs: [create]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    resourceNames: [greeter]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators/status]
    resourceNames: [greeter]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: example-greeter-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: example-greeter-operator }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-greeter-operator }
