apiVersion: v1
kind: Secret
metadata:
  name: netbox
  labels:
    clusterctl.cluster.x-k8s.io/move: ""  # So that clusterctl move takes it along with the pool.
stringData:
  url: https://netbox.example.com
  token: change-me
---
apiVersion: ipam.tenure.dev/v1alpha1
kind: NetBoxIPPool
metadata:
  name: nodes
spec:
  credentialsSecretRef:
    name: netbox
  subnets:
    - cidr: 192.0.2.0/24
      gateway: 192.0.2.1
  dnsZone: example.com
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  name: node-1
spec:
  poolRef:
    apiGroup: ipam.tenure.dev
    kind: NetBoxIPPool
    name: nodes
