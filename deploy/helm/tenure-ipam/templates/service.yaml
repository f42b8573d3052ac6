---
apiVersion: v1
kind: Service
metadata:
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
spec:
  selector:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
  ports:
  - name: webhooks
    port: 443
    targetPort: webhooks
  - name: metrics
    port: 8080
    targetPort: metrics
