apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: example-tokens
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator
  namespace: example-tokens
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tokens-lock]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [examples.keelson.dev]
    resources: [tokens]
    verbs: [list, watch]
  - apiGroups: [examples.keelson.dev]
    resources: [tokens/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator
  namespace: example-tokens
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-tokens }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: example-tokens
rules:
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    verbs: [create]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    resourceNames: [tokens]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators/status]
    resourceNames: [tokens]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: example-tokens
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: example-tokens }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-tokens }
