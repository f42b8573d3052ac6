# A cluster on the hosts of its namespace. `clusterctl generate cluster NAME --list-variables` lists the settings.
# The endpoint must lead to the control-plane machines, through a load balancer or a virtual address of your own.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=192.168.0.0/18}"]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: Metal3Cluster
    name: ${CLUSTER_NAME}
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: ${CLUSTER_NAME}-control-plane
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneEndpoint:
    host: "${CLUSTER_APIENDPOINT_HOST}"
    port: ${CLUSTER_APIENDPOINT_PORT:=6443}
  cloudProviderEnabled: false
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: ${CLUSTER_NAME}-nodes
spec:
  clusterName: ${CLUSTER_NAME}
  namePrefix: ${CLUSTER_NAME}-nodes
  pools:
    - start: "${NODE_ADDRESS_START}"
      end: "${NODE_ADDRESS_END}"
  prefix: ${NODE_PREFIX_LENGTH:=24}
  gateway: "${NODE_GATEWAY}"
  dnsServers: [${NODE_DNS_SERVERS}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: ${CLUSTER_NAME}-nodes
spec:
  metaData:
    objectNames:
      - {key: name, object: machine}
      - {key: local-hostname, object: machine}
  networkData:
    links:
      ethernets:
        - id: primary
          type: phy
          macAddress:
            fromHostInterface: "${NODE_INTERFACE}"
    networks:
      ipv4:
        - id: nodes
          link: primary
          ipAddressFromIPPool: ${CLUSTER_NAME}-nodes
          routes:
            - network: 0.0.0.0
              gateway:
                fromIPPool: ${CLUSTER_NAME}-nodes
    services:
      dnsFromIPPool: ${CLUSTER_NAME}-nodes
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: ${KUBERNETES_VERSION}
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: ${CLUSTER_NAME}-control-plane
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.name }}"
        kubeletExtraArgs:
          # This label is how a Node is matched to its host.
          - name: node-labels
            value: "metal3.io/uuid={{ ds.meta_data.uuid }}"
    joinConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.name }}"
        kubeletExtraArgs:
          - name: node-labels
            value: "metal3.io/uuid={{ ds.meta_data.uuid }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  template:
    spec:
      image:
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: ${IMAGE_CHECKSUM_TYPE:=sha256}
        diskFormat: ${IMAGE_FORMAT:=qcow2}
      dataTemplate:
        name: ${CLUSTER_NAME}-nodes
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  clusterName: ${CLUSTER_NAME}
  replicas: ${WORKER_MACHINE_COUNT}
  rollout:
    strategy:
      type: RollingUpdate
      # A machine goes before its successor comes, so a rollout needs no spare host and can reuse the same one.
      rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: ${CLUSTER_NAME}
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: ${CLUSTER_NAME}-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: ${CLUSTER_NAME}-workers
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.name }}"
          kubeletExtraArgs:
            - name: node-labels
              value: "metal3.io/uuid={{ ds.meta_data.uuid }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  nodeReuse: ${NODE_REUSE:=false}
  template:
    spec:
      image:
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: ${IMAGE_CHECKSUM_TYPE:=sha256}
        diskFormat: ${IMAGE_FORMAT:=qcow2}
      dataTemplate:
        name: ${CLUSTER_NAME}-nodes
