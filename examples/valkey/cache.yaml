apiVersion: valkey.example.com/v1
kind: ValkeyServer
metadata: {name: cache}
spec:
  login: {namespace: default, name: valkey-admin}
---
apiVersion: valkey.example.com/v1
kind: ValkeyUser
metadata: {name: shop}
spec: {server: cache, access: write}
