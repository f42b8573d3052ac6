---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tenure-ipam
subjects:
- kind: ServiceAccount
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
