---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/instance: tenure-ipam
