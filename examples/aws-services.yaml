# One small stack for each of the services that --services adds. Apply or delete it all at once, in any order.
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPC
metadata:
  name: app
spec:
  cidrBlocks: [10.2.0.0/16]
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: app-a
spec:
  vpcRef: {from: {name: app}}
  cidrBlock: 10.2.1.0/24
  availabilityZone: us-west-2a
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Subnet
metadata:
  name: app-b
spec:
  vpcRef: {from: {name: app}}
  cidrBlock: 10.2.2.0/24
  availabilityZone: us-west-2b
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: TransitGateway
metadata:
  name: hub
spec:
  description: Connects our VPCs
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: TransitGatewayVPCAttachment
metadata:
  name: app
spec:
  transitGatewayRef: {from: {name: hub}}
  vpcRef: {from: {name: app}}
  subnetRefs: [{from: {name: app-a}}]
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: LaunchTemplate
metadata:
  name: worker
spec:
  name: worker
  data: {imageID: ami-0123456789abcdef0, instanceType: t3.nano}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: Instance
metadata:
  name: worker
spec:
  launchTemplate:
    launchTemplateRef: {from: {name: worker}}
  subnetRef: {from: {name: app-a}}
---
apiVersion: sqs.services.k8s.aws/v1alpha1
kind: Queue
metadata:
  name: jobs
spec:
  queueName: jobs
  visibilityTimeout: "60"
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Policy
metadata:
  name: worker
spec:
  name: worker
  policyDocument: |
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:ReceiveMessage", "Resource": "*"}]}
---
apiVersion: iam.services.k8s.aws/v1alpha1
kind: Role
metadata:
  name: worker
spec:
  name: worker
  assumeRolePolicyDocument: |
    {"Version": "2012-10-17",
     "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}
  policyRefs: [{from: {name: worker}}]
---
apiVersion: dynamodb.services.k8s.aws/v1alpha1
kind: Table
metadata:
  name: results
spec:
  tableName: results
  billingMode: PAY_PER_REQUEST
  attributeDefinitions: [{attributeName: id, attributeType: S}]
  keySchema: [{attributeName: id, keyType: HASH}]
  continuousBackups: {pointInTimeRecoveryEnabled: true}
---
apiVersion: rds.services.k8s.aws/v1alpha1
kind: DBSubnetGroup
metadata:
  name: orders
spec:
  name: orders
  description: Where the orders database may be
  subnetRefs: [{from: {name: app-a}}, {from: {name: app-b}}]
---
apiVersion: rds.services.k8s.aws/v1alpha1
kind: DBInstance
metadata:
  name: orders
  annotations:
    rds.services.k8s.aws/skip-final-snapshot: "false"
spec:
  dbInstanceIdentifier: orders
  engine: postgres
  dbInstanceClass: db.t3.micro
  allocatedStorage: 20
  masterUsername: orders
  manageMasterUserPassword: true
  dbSubnetGroupRef: {from: {name: orders}}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: CapacityReservation
metadata:
  name: worker
spec:
  instanceCount: 1
  instancePlatform: Linux/UNIX
  instanceType: t3.nano
  availabilityZone: us-west-2a
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: DHCPOptions
metadata:
  name: app
spec:
  vpcRefs: [{from: {name: app}}]
  dhcpConfigurations:
    - {key: domain-name, values: [app.example.com]}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: EgressOnlyInternetGateway
metadata:
  name: app
spec:
  vpcRef: {from: {name: app}}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: ManagedPrefixList
metadata:
  name: offices
spec:
  name: offices
  addressFamily: IPv4
  maxEntries: 5
  entries: [{cidr: 192.0.2.0/24}]
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: NetworkACL
metadata:
  name: app
spec:
  vpcRef: {from: {name: app}}
  entries:
    - {ruleNumber: 1, protocol: "-1", ruleAction: allow, cidrBlock: 10.0.0.0/8}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPCEndpoint
metadata:
  name: s3
spec:
  vpcRef: {from: {name: app}}
  serviceName: com.amazonaws.us-west-2.s3
