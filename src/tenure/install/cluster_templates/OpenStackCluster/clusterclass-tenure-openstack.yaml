# The class of cluster-template-topology.yaml. Its patches replace every value that reads "patched".
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: tenure-openstack
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OpenStackClusterTemplate
      name: tenure-openstack
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: tenure-openstack
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: OpenStackMachineTemplate
        name: tenure-openstack
  workers:
    machineDeployments:
      - class: workers
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: tenure-openstack
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: OpenStackMachineTemplate
            name: tenure-openstack
  variables:
    - name: secretName
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: cloudName
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: externalNetworkID
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: nodeCIDR
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: dnsNameservers
      required: true
      schema:
        openAPIV3Schema: {type: array, items: {type: string}}
    - name: apiLoadBalancer
      required: true
      schema:
        openAPIV3Schema: {type: boolean}
    - name: imageName
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: sshKeyName
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: controlPlaneFlavor
      required: true
      schema:
        openAPIV3Schema: {type: string}
    - name: workerFlavor
      required: true
      schema:
        openAPIV3Schema: {type: string}
  patches:
    - name: variables
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: OpenStackClusterTemplate
            matchResources:
              infrastructureCluster: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/identityRef/name
              valueFrom: {variable: secretName}
            - op: add
              path: /spec/template/spec/identityRef/cloudName
              valueFrom: {variable: cloudName}
            - op: add
              path: /spec/template/spec/externalNetwork/id
              valueFrom: {variable: externalNetworkID}
            - op: add
              path: /spec/template/spec/apiServer/managedLoadBalancer/enabled
              valueFrom: {variable: apiLoadBalancer}
            - op: add
              path: /spec/template/spec/managedSubnets
              valueFrom:
                template: |
                  - cidr: {{ .nodeCIDR | toJson }}
                    dnsNameservers: {{ .dnsNameservers | toJson }}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: OpenStackMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: [workers]
          jsonPatches:
            - op: add
              path: /spec/template/spec/image/filter/name
              valueFrom: {variable: imageName}
            - op: add
              path: /spec/template/spec/sshKeyName
              valueFrom: {variable: sshKeyName}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: OpenStackMachineTemplate
            matchResources:
              controlPlane: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/flavor/filter/name
              valueFrom: {variable: controlPlaneFlavor}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: OpenStackMachineTemplate
            matchResources:
              machineDeploymentClass:
                names: [workers]
          jsonPatches:
            - op: add
              path: /spec/template/spec/flavor/filter/name
              valueFrom: {variable: workerFlavor}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackClusterTemplate
metadata:
  name: tenure-openstack
spec:
  template:
    spec:
      identityRef:
        name: patched
        cloudName: patched
      externalNetwork:
        id: 00000000-0000-0000-0000-000000000000 # Patched too.
      managedSubnets:
        - cidr: 10.6.0.0/24 # Patched too.
      managedSecurityGroups:
        # The nodes may reach each other on any port, so that every network plugin works.
        allowAllInClusterTraffic: true
      apiServer:
        managedLoadBalancer:
          enabled: true # Patched too.
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: tenure-openstack
spec:
  template:
    spec:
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
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: tenure-openstack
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
  name: tenure-openstack
spec:
  template:
    spec:
      flavor:
        filter:
          name: "patched"
      image:
        filter:
          name: "patched"
