# What stands around one application. Apply or delete it all at once, in any order.
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPC
metadata:
  name: shop
spec:
  cidrBlocks: [10.3.0.0/16]
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: shop-a
spec:
  vpcRef: {from: {name: shop}}
  cidrBlock: 10.3.1.0/24
  availabilityZone: us-west-2a
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: shop-b
spec:
  vpcRef: {from: {name: shop}}
  cidrBlock: 10.3.2.0/24
  availabilityZone: us-west-2b
---
apiVersion: elbv2.services.k8s.aws/v1alpha1
kind: LoadBalancer
metadata:
  name: shop
spec:
  name: shop
  subnetRefs: [{from: {name: shop-a}}, {from: {name: shop-b}}]
---
apiVersion: elbv2.services.k8s.aws/v1alpha1
kind: TargetGroup
metadata:
  name: shop
spec:
  name: shop
  vpcRef: {from: {name: shop}}
  protocol: HTTP
  port: 8080
  targetType: ip
  healthCheckPath: /health
---
apiVersion: elbv2.services.k8s.aws/v1alpha1
kind: Listener
metadata:
  name: shop
spec:
  loadBalancerRef: {from: {name: shop}}
  protocol: HTTP
  port: 80
  defaultActions:
    - type: forward
      targetGroupRef: {from: {name: shop}}
---
apiVersion: route53.services.k8s.aws/v1alpha1
kind: HostedZone
metadata:
  name: shop
spec:
  name: shop.example.com
---
apiVersion: route53.services.k8s.aws/v1alpha1
kind: HealthCheck
metadata:
  name: www
spec:
  healthCheckConfig: {type: HTTP, ipAddress: 192.0.2.1, port: 80}
---
apiVersion: route53.services.k8s.aws/v1alpha1
kind: RecordSet
metadata:
  name: www
spec:
  hostedZoneRef: {from: {name: shop}}
  healthCheckRef: {from: {name: www}}
  name: www
  recordType: A
  setIdentifier: first
  weight: 1
  ttl: 60
  resourceRecords: [{value: 192.0.2.1}]
---
apiVersion: kms.services.k8s.aws/v1alpha1
kind: Key
metadata:
  name: shop
spec:
  description: Encrypts the data of the shop
  enableKeyRotation: true
---
apiVersion: kms.services.k8s.aws/v1alpha1
kind: Alias
metadata:
  name: shop
spec:
  name: alias/shop
  targetKeyRef: {from: {name: shop}}
---
apiVersion: secretsmanager.services.k8s.aws/v1alpha1
kind: Secret
metadata:
  name: payments
spec:
  name: shop/payments
  description: The key for the payment provider
  kmsKeyRef: {from: {name: shop}}
---
apiVersion: cloudwatchlogs.services.k8s.aws/v1alpha1
kind: LogGroup
metadata:
  name: shop
spec:
  name: /shop/web
  retentionDays: 30
---
apiVersion: ecr.services.k8s.aws/v1alpha1
kind: Repository
metadata:
  name: web
spec:
  name: shop/web
  imageTagMutability: IMMUTABLE
---
apiVersion: sns.services.k8s.aws/v1alpha1
kind: Topic
metadata:
  name: orders
spec:
  name: orders
  displayName: Orders
---
apiVersion: sns.services.k8s.aws/v1alpha1
kind: Subscription
metadata:
  name: billing
spec:
  topicRef: {from: {name: orders}}
  protocol: sqs
  endpoint: arn:aws:sqs:us-west-2:123456789012:billing
---
apiVersion: eventbridge.services.k8s.aws/v1alpha1
kind: EventBus
metadata:
  name: shop
spec:
  name: shop
---
apiVersion: eventbridge.services.k8s.aws/v1alpha1
kind: Rule
metadata:
  name: orders
spec:
  name: orders
  eventBusRef: {from: {name: shop}}
  eventPattern: '{"source": ["shop.orders"]}'
  targets:
    - id: topic
      arn: arn:aws:sns:us-west-2:123456789012:orders
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Role
metadata:
  name: web
spec:
  name: shop-web
  assumeRolePolicyDocument: |
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": ["sts:AssumeRole", "sts:TagSession"],
      "Principal": {"Service": "pods.eks.amazonaws.com"}}]}
---
apiVersion: eks.services.k8s.aws/v1alpha1
kind: PodIdentityAssociation
metadata:
  name: web
spec:
  clusterName: main
  namespace: shop
  serviceAccount: web
  roleRef: {from: {name: web}}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: User
metadata:
  name: deployer
spec:
  name: shop-deployer
  policies: [arn:aws:iam::aws:policy/ReadOnlyAccess]
---
apiVersion: rds.services.k8s.aws/v1alpha1
kind: DBClusterParameterGroup
metadata:
  name: orders
spec:
  name: orders
  family: aurora-postgresql16
  description: For the orders
---
apiVersion: rds.services.k8s.aws/v1alpha1
kind: DBCluster
metadata:
  name: orders
spec:
  dbClusterIdentifier: orders
  engine: aurora-postgresql
  masterUsername: root
  manageMasterUserPassword: true
  dbClusterParameterGroupRef: {from: {name: orders}}
---
apiVersion: rds.services.k8s.aws/v1alpha1
kind: DBParameterGroup
metadata:
  name: orders
spec:
  name: orders-instances
  family: aurora-postgresql16
  description: For the instances that serve the orders
  parameterOverrides: {max_connections: "200"}
---
apiVersion: elbv2.services.k8s.aws/v1alpha1
kind: Rule
metadata:
  name: images
spec:
  listenerRef: {from: {name: shop}}
  priority: 10
  conditions:
    - field: path-pattern
      pathPatternConfig: {values: [/images/*]}
  actions:
    - type: forward
      targetGroupRef: {from: {name: shop}}
---
apiVersion: kms.services.k8s.aws/v1alpha1
kind: Grant
metadata:
  name: web
spec:
  keyRef: {from: {name: shop}}
  granteePrincipal: arn:aws:iam::123456789012:role/shop-web
  operations: [Decrypt]
---
apiVersion: eks.services.k8s.aws/v1alpha1
kind: AccessEntry
metadata:
  name: web
spec:
  clusterName: main
  principalARN: arn:aws:iam::123456789012:role/shop-web
  kubernetesGroups: [viewers]
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Group
metadata:
  name: auditors
spec:
  name: shop-auditors
  policies: [arn:aws:iam::aws:policy/ReadOnlyAccess]
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: InstanceProfile
metadata:
  name: web
spec:
  name: shop-web
  roleRef: {from: {name: web}}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: OpenIDConnectProvider
metadata:
  name: builds
spec:
  url: https://builds.example.com
  clientIDs: [sts.amazonaws.com]
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: ServiceLinkedRole
metadata:
  name: scaling
spec:
  awsServiceName: autoscaling.amazonaws.com
  customSuffix: shop
