# The Secret belongs in the controller's own namespace; see docs/providers/infoblox.md.
apiVersion: v1
kind: Secret
metadata:
  name: grid-login
stringData:
  username: tenure
  password: change-me
---
apiVersion: ipam.cluster.x-k8s.io/v1alpha1
kind: InfobloxInstance
metadata:
  name: grid
spec:
  host: grid.example.com
  port: "443"
  wapiVersion: "2.12"
  credentialsSecretRef:
    name: grid-login
---
apiVersion: ipam.cluster.x-k8s.io/v1alpha1
kind: InfobloxIPPool
metadata:
  name: nodes
spec:
  instance:
    name: grid
  subnets:
    - cidr: 192.0.2.0/24
      gateway: 192.0.2.1
  dnsZone: example.com
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  name: node-1
  annotations:
    # A claim that a Machine owns is named after it, and needs no annotation.
    ipam.cluster.x-k8s.io/hostname: node-1.example.com
spec:
  poolRef:
    apiGroup: ipam.cluster.x-k8s.io
    kind: InfobloxIPPool
    name: nodes
