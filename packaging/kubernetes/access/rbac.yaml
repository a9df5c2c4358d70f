apiVersion: v1
kind: ServiceAccount
metadata:
  name: hpcpool
---
# To see which nodes are free. Outside its namespace hpcpool changes nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hpcpool
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hpcpool
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hpcpool}
subjects:
  - {kind: ServiceAccount, name: hpcpool}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hpcpool
rules:
  - {apiGroups: [""], resources: [pods, configmaps], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events, resourcequotas], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, get, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hpcpool
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hpcpool}
subjects:
  - {kind: ServiceAccount, name: hpcpool}
