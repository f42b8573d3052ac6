---
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
- major: 0
  minor: 3
  contract: v1beta2
- major: 0
  minor: 2
  contract: v1beta2
- major: 0
  minor: 1
  contract: v1beta2
- major: 0
  minor: 0
  contract: v1beta2
