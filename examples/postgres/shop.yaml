apiVersion: postgres.example.com/v1
kind: PostgresRole
metadata: {name: shop}
spec: {server: {name: server}, name: shop}
---
apiVersion: postgres.example.com/v1
kind: PostgresDatabase
metadata: {name: orders}
spec: {owner: shop, name: orders}
