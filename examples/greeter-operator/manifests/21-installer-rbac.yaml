apiVersion: v1
kind: ServiceAccount
metadata:
  name: installer-sa
  namespace: example-greeter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: installer
  namespace: example-greeter
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: installer
  namespace: example-greeter
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: installer }
subjects:
  - { kind: ServiceAccount, name: installer-sa, namespace: example-greeter }
