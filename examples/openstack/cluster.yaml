# Needs a Secret `openstack` whose clouds.yaml has a cloud named `lab`; see docs/providers/openstack.md.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: web
spec:
  paused: false
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata:
  name: web
  labels:
    cluster.x-k8s.io/cluster-name: web
  annotations:
    # Stands in for the owner reference that Cluster API would set.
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
        remoteManagedGroups: [controlplane, worker]
  apiServer:
    managedLoadBalancer:
      allowedCIDRs: [192.0.2.0/24]
  tags: [web]
