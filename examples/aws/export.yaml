# Copies the ID of the VPC in network.yaml into a ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: network
---
apiVersion: services.k8s.aws/v1alpha1
kind: FieldExport
metadata:
  name: vpc-id
spec:
  from:
    resource: {group: ec2.services.k8s.aws, kind: VPC, name: main}
    path: .status.vpcID
  to: {kind: configmap, name: network, key: VPC_ID}
