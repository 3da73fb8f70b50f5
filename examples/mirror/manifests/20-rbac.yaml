apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: example-mirror
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator
  namespace: example-mirror
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [mirror-lock]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator
  namespace: example-mirror
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-mirror }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: example-mirror
rules:
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    verbs: [create]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    resourceNames: [mirror]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators/status]
    resourceNames: [mirror]
    verbs: [update]
  - apiGroups: [examples.keelson.dev]
    resources: [mirrors]
    resourceNames: [cluster]
    verbs: [get, list, watch]
  - apiGroups: [examples.keelson.dev]
    resources: [mirrors/status]
    resourceNames: [cluster]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: example-mirror
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: example-mirror }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: example-mirror }
