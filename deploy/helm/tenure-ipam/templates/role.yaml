---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - patch
  resourceNames:
  - tenure-ipam-tls
