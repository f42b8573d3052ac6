# A cluster on a network of its own. `clusterctl generate cluster NAME --list-variables` lists the settings.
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
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: OpenStackCluster
    name: ${CLUSTER_NAME}
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: ${CLUSTER_NAME}-control-plane
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  identityRef:
    name: ${CLUSTER_NAME}-openstack
    cloudName: "${OPENSTACK_CLOUD}"
  externalNetwork:
    id: "${OPENSTACK_EXTERNAL_NETWORK_ID}"
  managedSubnets:
    - cidr: "${OPENSTACK_NODE_CIDR:=10.6.0.0/24}"
      dnsNameservers: [${OPENSTACK_DNS_NAMESERVERS}]
  managedSecurityGroups:
    # The nodes may reach each other on any port, so that every network plugin works.
    allowAllInClusterTraffic: true
  apiServer:
    managedLoadBalancer:
      enabled: ${OPENSTACK_API_LOAD_BALANCER:=true}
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
        kind: OpenStackMachineTemplate
        name: ${CLUSTER_NAME}-control-plane
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager:
        extraArgs:
          - name: cloud-provider
            value: external
    initConfiguration:
      nodeRegistration:
        name: "{{ local_hostname }}"
        kubeletExtraArgs:
          - name: cloud-provider
            value: external
          - name: provider-id
            value: "openstack:///{{ instance_id }}"
    joinConfiguration:
      nodeRegistration:
        name: "{{ local_hostname }}"
        kubeletExtraArgs:
          - name: cloud-provider
            value: external
          - name: provider-id
            value: "openstack:///{{ instance_id }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  template:
    spec:
      flavor:
        filter:
          name: "${OPENSTACK_CONTROL_PLANE_MACHINE_FLAVOR}"
      image:
        filter:
          name: "${OPENSTACK_IMAGE_NAME}"
      sshKeyName: ${OPENSTACK_SSH_KEY_NAME:=""}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  clusterName: ${CLUSTER_NAME}
  replicas: ${WORKER_MACHINE_COUNT}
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
        kind: OpenStackMachineTemplate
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
          name: "{{ local_hostname }}"
          kubeletExtraArgs:
            - name: cloud-provider
              value: external
            - name: provider-id
              value: "openstack:///{{ instance_id }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      flavor:
        filter:
          name: "${OPENSTACK_NODE_MACHINE_FLAVOR}"
      image:
        filter:
          name: "${OPENSTACK_IMAGE_NAME}"
      sshKeyName: ${OPENSTACK_SSH_KEY_NAME:=""}
