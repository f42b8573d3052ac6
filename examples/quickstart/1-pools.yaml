apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata:
  name: lan
  annotations:
    # Without this, deleting the pool is refused while it has addresses. With it, the pool waits for them.
    ipam.cluster.x-k8s.io/skip-validate-delete-webhook: ""
spec:
  addresses: [192.0.2.10-192.0.2.19]
  prefix: 24
  gateway: 192.0.2.1
---
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: GlobalInClusterPrefixPool
metadata:
  name: pods
  annotations:
    ipam.cluster.x-k8s.io/skip-validate-delete-webhook: ""
spec:
  prefixes: ["2001:db8:100::/56"]
  allocationPrefixLength: 64
