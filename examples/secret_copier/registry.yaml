apiVersion: v1
kind: Namespace
metadata: {name: shared}
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: shared
  labels: {example.com/copy: "true"}
stringData: {token: not-a-real-token}
