# The cluster of cluster-template.yaml, made from a ClusterClass. It needs Cluster API's ClusterTopology gate.
apiVersion: v1
kind: Secret
metadata:
  name: ${CLUSTER_NAME}-openstack
  labels:
    # Nothing owns this Secret, so without the label `clusterctl move` would leave it behind.
    clusterctl.cluster.x-k8s.io/move: ""
data:
  clouds.yaml: ${OPENSTACK_CLOUD_YAML_B64}
  cacert: "${OPENSTACK_CLOUD_CACERT_B64:=Cg==}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=192.168.0.0/16}"]
  topology:
    classRef:
      name: tenure-openstack
    version: ${KUBERNETES_VERSION}
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - name: workers
          class: workers
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: secretName
        value: "${CLUSTER_NAME}-openstack"
      - name: cloudName
        value: "${OPENSTACK_CLOUD}"
      - name: externalNetworkID
        value: "${OPENSTACK_EXTERNAL_NETWORK_ID}"
      - name: nodeCIDR
        value: "${OPENSTACK_NODE_CIDR:=10.6.0.0/24}"
      - name: dnsNameservers
        value: [${OPENSTACK_DNS_NAMESERVERS}]
      - name: apiLoadBalancer
        value: ${OPENSTACK_API_LOAD_BALANCER:=true}
      - name: imageName
        value: "${OPENSTACK_IMAGE_NAME}"
      - name: sshKeyName
        value: ${OPENSTACK_SSH_KEY_NAME:=""}
      - name: controlPlaneFlavor
        value: "${OPENSTACK_CONTROL_PLANE_MACHINE_FLAVOR}"
      - name: workerFlavor
        value: "${OPENSTACK_NODE_MACHINE_FLAVOR}"
