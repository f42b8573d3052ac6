---
apiVersion: v1
kind: Secret
metadata:
  name: tenure-ipam-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
