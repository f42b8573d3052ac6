---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
