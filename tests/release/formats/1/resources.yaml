---
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata:
  name: lan
  annotations:
    ipam.cluster.x-k8s.io/skip-validate-delete-webhook: ""
spec:
  addresses:
  - 192.0.2.10-192.0.2.19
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
  prefixes:
  - 2001:db8:100::/56
  allocationPrefixLength: 64
---
apiVersion: s3.services.k8s.aws/v1alpha1
kind: Bucket
metadata:
  name: reports
spec:
  name: tenure-example-reports
  versioning:
    status: Enabled
  lifecycle:
    rules:
    - id: expire-old-versions
      status: Enabled
      noncurrentVersionExpiration:
        noncurrentDays: 30
  tagging:
    tagSet:
    - key: team
      value: finance
---
apiVersion: services.k8s.aws/v1alpha1
kind: FieldExport
metadata:
  name: vpc-id
spec:
  from:
    resource:
      group: ec2.services.k8s.aws
      kind: VPC
      name: main
    path: .status.vpcID
  to:
    kind: configmap
    name: network
    key: VPC_ID
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPC
metadata:
  name: main
spec:
  cidrBlocks:
  - 10.0.0.0/16
  enableDNSHostnames: true
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: InternetGateway
metadata:
  name: main
spec:
  vpcRef:
    from:
      name: main
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: RouteTable
metadata:
  name: public
spec:
  vpcRef:
    from:
      name: main
  routes:
  - destinationCIDRBlock: 0.0.0.0/0
    gatewayRef:
      from:
        name: main
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: public
spec:
  vpcRef:
    from:
      name: main
  cidrBlock: 10.0.1.0/24
  mapPublicIPOnLaunch: true
  routeTableRefs:
  - from:
      name: public
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: ElasticIPAddress
metadata:
  name: nat
spec:
  tags:
  - key: Name
    value: nat
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: NATGateway
metadata:
  name: main
spec:
  subnetRef:
    from:
      name: public
  allocationRef:
    from:
      name: nat
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: RouteTable
metadata:
  name: private
spec:
  vpcRef:
    from:
      name: main
  routes:
  - destinationCIDRBlock: 0.0.0.0/0
    natGatewayRef:
      from:
        name: main
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: private
spec:
  vpcRef:
    from:
      name: main
  cidrBlock: 10.0.2.0/24
  routeTableRefs:
  - from:
      name: private
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: SecurityGroup
metadata:
  name: web
spec:
  name: web
  description: HTTPS from anywhere
  vpcRef:
    from:
      name: main
  ingressRules:
  - ipProtocol: tcp
    fromPort: 443
    toPort: 443
    ipRanges:
    - cidrIP: 0.0.0.0/0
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
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata:
  name: v4
spec:
  addresses:
  - 192.0.2.10-192.0.2.99
  prefix: 24
  gateway: 192.0.2.1
---
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata:
  name: v6
spec:
  addresses:
  - 2001:db8::10-2001:db8::99
  prefix: 64
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: workers
spec:
  metaData:
    indexes:
    - key: local-hostname
      prefix: worker-
  networkData:
    links:
      ethernets:
      - id: eth0
        type: phy
        macAddress:
          fromAnnotation:
            object: baremetalhost
            annotation: eth0
      - id: eth1
        type: phy
        macAddress:
          fromAnnotation:
            object: baremetalhost
            annotation: eth1
      bonds:
      - id: bond0
        bondMode: 802.3ad
        bondXmitHashPolicy: layer3+4
        bondLinks:
        - eth0
        - eth1
        macAddress:
          fromAnnotation:
            object: baremetalhost
            annotation: eth0
        parameters:
        - name: miimon
          value: 100
      vlans:
      - id: vlan7
        vlanID: 7
        vlanLink: bond0
        macAddress:
          fromAnnotation:
            object: baremetalhost
            annotation: eth0
    networks:
      ipv4:
      - id: public
        link: vlan7
        fromPoolRef:
          apiGroup: ipam.cluster.x-k8s.io
          kind: InClusterIPPool
          name: v4
        routes:
        - network: 0.0.0.0
          gateway:
            fromPoolRef:
              apiGroup: ipam.cluster.x-k8s.io
              kind: InClusterIPPool
              name: v4
      ipv6:
      - id: storage
        link: bond0
        fromPoolRef:
          apiGroup: ipam.cluster.x-k8s.io
          kind: InClusterIPPool
          name: v6
    services:
      dns:
      - 192.0.2.53
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataClaim
metadata:
  name: node
  labels:
    cluster.x-k8s.io/cluster-name: lab
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v0
    kind: Metal3Machine
    name: node
    uid: m3m
spec:
  template:
    name: workers
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata:
  name: web
  labels:
    cluster.x-k8s.io/cluster-name: web
  annotations:
    tenure.dev/cluster: web
spec:
  identityRef:
    name: openstack
    cloudName: lab
  managedSubnets:
  - cidr: 10.6.0.0/24
  managedSecurityGroups:
    clusterNodesSecurityGroupRules:
    - name: vxlan
      direction: ingress
      protocol: udp
      portRangeMin: 8472
      portRangeMax: 8472
      remoteManagedGroups:
      - controlplane
      - worker
  apiServer:
    managedLoadBalancer:
      allowedCIDRs:
      - 192.0.2.0/24
  tags:
  - web
