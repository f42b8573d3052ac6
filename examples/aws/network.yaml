# A public and a private subnet. Apply or delete it all at once, in any order.
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPC
metadata:
  name: main
spec:
  cidrBlocks: [10.0.0.0/16]
  enableDNSHostnames: true
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: InternetGateway
metadata:
  name: main
spec:
  vpcRef: {from: {name: main}}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: RouteTable
metadata:
  name: public
spec:
  vpcRef: {from: {name: main}}
  routes:
    - destinationCIDRBlock: 0.0.0.0/0
      gatewayRef: {from: {name: main}}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: public
spec:
  vpcRef: {from: {name: main}}
  cidrBlock: 10.0.1.0/24
  mapPublicIPOnLaunch: true
  routeTableRefs: [{from: {name: public}}]
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: ElasticIPAddress
metadata:
  name: nat
spec:
  tags:
    - {key: Name, value: nat}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: NATGateway
metadata:
  name: main
spec:
  subnetRef: {from: {name: public}}
  allocationRef: {from: {name: nat}}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: RouteTable
metadata:
  name: private
spec:
  vpcRef: {from: {name: main}}
  routes:
    - destinationCIDRBlock: 0.0.0.0/0
      natGatewayRef: {from: {name: main}}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: private
spec:
  vpcRef: {from: {name: main}}
  cidrBlock: 10.0.2.0/24
  routeTableRefs: [{from: {name: private}}]
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: SecurityGroup
metadata:
  name: web
spec:
  name: web
  description: HTTPS from anywhere
  vpcRef: {from: {name: main}}
  ingressRules:
    - ipProtocol: tcp
      fromPort: 443
      toPort: 443
      ipRanges: [{cidrIP: 0.0.0.0/0}]
