---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-ipam
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters/finalizers
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - metal3dataclaims
  - metal3datas
  - metal3machines
  - proxmoxmachines
  - vspheremachines
  - vspherevms
  verbs:
  - get
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - globalinclusterippools
  - globalinclusterprefixpools
  - inclusterippools
  - inclusterprefixpools
  - infobloxinstances
  - infobloxippools
  - ipaddressclaims
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - globalinclusterippools/finalizers
  - globalinclusterprefixpools/finalizers
  - inclusterippools/finalizers
  - inclusterprefixpools/finalizers
  - infobloxinstances/finalizers
  - infobloxippools/finalizers
  - ipaddressclaims/finalizers
  verbs:
  - update
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - globalinclusterippools/status
  - globalinclusterprefixpools/status
  - inclusterippools/status
  - inclusterprefixpools/status
  - infobloxinstances/status
  - infobloxippools/status
  - ipaddressclaims/status
  verbs:
  - patch
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - ipaddresses
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.tenure.dev
  resources:
  - netboxippools
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.tenure.dev
  resources:
  - netboxippools/finalizers
  verbs:
  - update
- apiGroups:
  - ipam.tenure.dev
  resources:
  - netboxippools/status
  verbs:
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  resourceNames:
  - globalinclusterippools.ipam.cluster.x-k8s.io
  - globalinclusterprefixpools.ipam.cluster.x-k8s.io
  - inclusterippools.ipam.cluster.x-k8s.io
  - inclusterprefixpools.ipam.cluster.x-k8s.io
  - infobloxippools.ipam.cluster.x-k8s.io
  - ipaddressclaims.ipam.cluster.x-k8s.io
  - ipaddresses.ipam.cluster.x-k8s.io
  - netboxippools.ipam.tenure.dev
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - patch
  resourceNames:
  - globalinclusterippools.ipam.cluster.x-k8s.io
  - inclusterippools.ipam.cluster.x-k8s.io
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions/status
  verbs:
  - patch
  resourceNames:
  - globalinclusterippools.ipam.cluster.x-k8s.io
  - inclusterippools.ipam.cluster.x-k8s.io
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - patch
  resourceNames:
  - tenure-ipam
