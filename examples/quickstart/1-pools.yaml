apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata:
  name: lan
spec:
  addresses: [192.0.2.10-192.0.2.19]
  prefix: 24
  gateway: 192.0.2.1
---
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: GlobalInClusterPrefixPool
metadata:
  name: pods
spec:
  prefixes: ["2001:db8:100::/56"]
  allocationPrefixLength: 64
