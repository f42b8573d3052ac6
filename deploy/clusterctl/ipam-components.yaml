---
apiVersion: v1
kind: Namespace
metadata:
  name: tenure-ipam-system
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
  labels:
    cluster.x-k8s.io/provider: ipam-tenure-ipam
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalinclusterippools.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha2
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.cluster.x-k8s.io
  names:
    kind: GlobalInClusterIPPool
    listKind: GlobalInClusterIPPoolList
    plural: globalinclusterippools
    singular: globalinclusterippool
    categories:
    - cluster-api
  scope: Cluster
  versions:
  - name: v1alpha2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Addresses
      type: string
      jsonPath: .spec.addresses
    - name: Total
      type: integer
      jsonPath: .status.ipAddresses.total
    - name: Free
      type: integer
      jsonPath: .status.ipAddresses.free
    - name: Used
      type: integer
      jsonPath: .status.ipAddresses.used
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Addresses for the claims of every namespace.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The addresses that the pool hands out.
            type: object
            required:
            - addresses
            - prefix
            properties:
              addresses:
                description: Single addresses, ranges written as first-last, or CIDRs, all of one family and one
                  subnet.
                type: array
                items:
                  type: string
              prefix:
                description: The prefix length of the subnet. Every IPAddress gets it.
                type: integer
                minimum: 0
                maximum: 128
              gateway:
                description: Copied to every IPAddress, and never handed out.
                type: string
              excludedAddresses:
                description: Addresses, ranges or CIDRs that are never handed out.
                type: array
                items:
                  type: string
              allocateReservedIPAddresses:
                description: Also hand out the first address of the subnet and, for IPv4, its last.
                type: boolean
              addressReuseGracePeriodSeconds:
                description: How long a deleted claim keeps its address before another claim can get it.
                type: integer
                minimum: 0
                format: int32
          status:
            description: What the controller last counted.
            type: object
            properties:
              ipAddresses:
                description: How full the pool is. A prefix pool counts blocks.
                type: object
                required:
                - total
                - used
                - free
                - outOfRange
                properties:
                  total:
                    description: How many the spec allows, up to the largest 64-bit integer.
                    type: integer
                  used:
                    description: How many IPAddresses name this pool.
                    type: integer
                  free:
                    description: How many more claims can be served.
                    type: integer
                  outOfRange:
                    description: How many are in use although the spec does not allow them.
                    type: integer
  - name: v1alpha1
    served: true
    storage: false
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    deprecated: true
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          name: tenure-ipam
          namespace: tenure-ipam-system
          path: /convert
          port: 443
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalinclusterprefixpools.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha2
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.cluster.x-k8s.io
  names:
    kind: GlobalInClusterPrefixPool
    listKind: GlobalInClusterPrefixPoolList
    plural: globalinclusterprefixpools
    singular: globalinclusterprefixpool
    categories:
    - cluster-api
  scope: Cluster
  versions:
  - name: v1alpha2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Prefixes
      type: string
      jsonPath: .spec.prefixes
    - name: Total
      type: integer
      jsonPath: .status.ipAddresses.total
    - name: Free
      type: integer
      jsonPath: .status.ipAddresses.free
    - name: Used
      type: integer
      jsonPath: .status.ipAddresses.used
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: IPv6 prefixes for the claims of every namespace.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The IPv6 prefixes that the pool cuts into blocks.
            type: object
            required:
            - prefixes
            properties:
              prefixes:
                description: IPv6 CIDRs without host bits.
                type: array
                items:
                  type: string
              allocationPrefixLength:
                description: The prefix length of the block that each claim gets. 0 means 64.
                type: integer
                minimum: 0
                maximum: 128
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: cannot be changed
                default: 64
              excludedPrefixes:
                description: Addresses, ranges or CIDRs. A block that overlaps one is never handed out.
                type: array
                items:
                  type: string
              gateway:
                description: Copied to every IPAddress. The block that contains it can still be handed out.
                type: string
          status:
            description: What the controller last counted.
            type: object
            properties:
              ipAddresses:
                description: How full the pool is. A prefix pool counts blocks.
                type: object
                required:
                - total
                - used
                - free
                - outOfRange
                properties:
                  total:
                    description: How many the spec allows, up to the largest 64-bit integer.
                    type: integer
                  used:
                    description: How many IPAddresses name this pool.
                    type: integer
                  free:
                    description: How many more claims can be served.
                    type: integer
                  outOfRange:
                    description: How many are in use although the spec does not allow them.
                    type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inclusterippools.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha2
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.cluster.x-k8s.io
  names:
    kind: InClusterIPPool
    listKind: InClusterIPPoolList
    plural: inclusterippools
    singular: inclusterippool
    categories:
    - cluster-api
  scope: Namespaced
  versions:
  - name: v1alpha2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Addresses
      type: string
      jsonPath: .spec.addresses
    - name: Total
      type: integer
      jsonPath: .status.ipAddresses.total
    - name: Free
      type: integer
      jsonPath: .status.ipAddresses.free
    - name: Used
      type: integer
      jsonPath: .status.ipAddresses.used
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Addresses for the claims of one namespace.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The addresses that the pool hands out.
            type: object
            required:
            - addresses
            - prefix
            properties:
              addresses:
                description: Single addresses, ranges written as first-last, or CIDRs, all of one family and one
                  subnet.
                type: array
                items:
                  type: string
              prefix:
                description: The prefix length of the subnet. Every IPAddress gets it.
                type: integer
                minimum: 0
                maximum: 128
              gateway:
                description: Copied to every IPAddress, and never handed out.
                type: string
              excludedAddresses:
                description: Addresses, ranges or CIDRs that are never handed out.
                type: array
                items:
                  type: string
              allocateReservedIPAddresses:
                description: Also hand out the first address of the subnet and, for IPv4, its last.
                type: boolean
              addressReuseGracePeriodSeconds:
                description: How long a deleted claim keeps its address before another claim can get it.
                type: integer
                minimum: 0
                format: int32
          status:
            description: What the controller last counted.
            type: object
            properties:
              ipAddresses:
                description: How full the pool is. A prefix pool counts blocks.
                type: object
                required:
                - total
                - used
                - free
                - outOfRange
                properties:
                  total:
                    description: How many the spec allows, up to the largest 64-bit integer.
                    type: integer
                  used:
                    description: How many IPAddresses name this pool.
                    type: integer
                  free:
                    description: How many more claims can be served.
                    type: integer
                  outOfRange:
                    description: How many are in use although the spec does not allow them.
                    type: integer
  - name: v1alpha1
    served: true
    storage: false
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    deprecated: true
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          name: tenure-ipam
          namespace: tenure-ipam-system
          path: /convert
          port: 443
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inclusterprefixpools.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha2
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.cluster.x-k8s.io
  names:
    kind: InClusterPrefixPool
    listKind: InClusterPrefixPoolList
    plural: inclusterprefixpools
    singular: inclusterprefixpool
    categories:
    - cluster-api
  scope: Namespaced
  versions:
  - name: v1alpha2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Prefixes
      type: string
      jsonPath: .spec.prefixes
    - name: Total
      type: integer
      jsonPath: .status.ipAddresses.total
    - name: Free
      type: integer
      jsonPath: .status.ipAddresses.free
    - name: Used
      type: integer
      jsonPath: .status.ipAddresses.used
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: IPv6 prefixes for the claims of one namespace.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The IPv6 prefixes that the pool cuts into blocks.
            type: object
            required:
            - prefixes
            properties:
              prefixes:
                description: IPv6 CIDRs without host bits.
                type: array
                items:
                  type: string
              allocationPrefixLength:
                description: The prefix length of the block that each claim gets. 0 means 64.
                type: integer
                minimum: 0
                maximum: 128
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: cannot be changed
                default: 64
              excludedPrefixes:
                description: Addresses, ranges or CIDRs. A block that overlaps one is never handed out.
                type: array
                items:
                  type: string
              gateway:
                description: Copied to every IPAddress. The block that contains it can still be handed out.
                type: string
          status:
            description: What the controller last counted.
            type: object
            properties:
              ipAddresses:
                description: How full the pool is. A prefix pool counts blocks.
                type: object
                required:
                - total
                - used
                - free
                - outOfRange
                properties:
                  total:
                    description: How many the spec allows, up to the largest 64-bit integer.
                    type: integer
                  used:
                    description: How many IPAddresses name this pool.
                    type: integer
                  free:
                    description: How many more claims can be served.
                    type: integer
                  outOfRange:
                    description: How many are in use although the spec does not allow them.
                    type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: infobloxinstances.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha1
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.cluster.x-k8s.io
  names:
    kind: InfobloxInstance
    listKind: InfobloxInstanceList
    plural: infobloxinstances
    singular: infobloxinstance
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Host
      type: string
      jsonPath: .spec.host
    - name: Port
      type: string
      jsonPath: .spec.port
    - name: WAPI
      type: string
      jsonPath: .spec.wapiVersion
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: An Infoblox grid that pools can take addresses from.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How to reach the grid.
            type: object
            required:
            - host
            - wapiVersion
            - credentialsSecretRef
            properties:
              host:
                description: The name or address of the grid master.
                type: string
              port:
                description: Its HTTPS port.
                type: string
                default: "443"
              wapiVersion:
                description: The WAPI version to speak, such as "2.12".
                type: string
              credentialsSecretRef:
                description: A Secret in the controller's namespace, with username and password, or clientCert and
                  clientKey.
                type: object
                required:
                - name
                properties:
                  name:
                    description: The name of the object.
                    type: string
                    minLength: 1
              defaultNetworkView:
                description: The network view of pools that name none.
                type: string
              defaultDNSView:
                description: The DNS view of pools that name none.
                type: string
              disableTLSVerification:
                description: Accept any certificate from the grid.
                type: boolean
                default: false
              customCAPath:
                description: A PEM file in the controller's container, with the authorities to trust instead of
                  the system's.
                type: string
          status:
            description: What the controller last observed.
            type: object
            properties:
              conditions:
                description: Ready says whether the grid can be used as configured, and if not, why.
                type: array
                items:
                  description: One aspect of the state of an object.
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      description: The aspect, such as Ready.
                      type: string
                      maxLength: 316
                    status:
                      description: Whether it holds.
                      type: string
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                    reason:
                      description: Why, as one word for programs.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    message:
                      description: Why, as a sentence for people.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation of the object that this condition describes.
                      type: integer
                      minimum: 0
                maxItems: 32
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: infobloxippools.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha1
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.cluster.x-k8s.io
  names:
    kind: InfobloxIPPool
    listKind: InfobloxIPPoolList
    plural: infobloxippools
    singular: infobloxippool
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Network view
      type: string
      jsonPath: .spec.networkView
    - name: Subnets
      type: string
      jsonPath: .spec.subnets[*].cidr
    - name: Zone
      type: string
      jsonPath: .spec.dnsZone
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Serves claims with addresses on Infoblox host records.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where on the grid the addresses come from.
            type: object
            required:
            - instance
            - subnets
            properties:
              instance:
                description: The InfobloxInstance.
                type: object
                required:
                - name
                properties:
                  name:
                    description: The name of the object.
                    type: string
                    minLength: 1
              subnets:
                description: Networks that exist on the grid. Each is used once those before it are full.
                type: array
                items:
                  description: A network to take addresses from.
                  type: object
                  required:
                  - cidr
                  properties:
                    cidr:
                      description: The network, such as 192.0.2.0/24. Its length becomes the prefix of each address.
                      type: string
                    gateway:
                      description: The gateway to publish with each address. It is never handed out.
                      type: string
              networkView:
                description: The network view of the subnets. By default the instance's, which is then written here.
                type: string
              dnsView:
                description: The DNS view of the zone. By default the instance's, or else the network view's default
                  one.
                type: string
              dnsZone:
                description: The zone in which each host record is published. Without one, records are not in DNS.
                type: string
          status:
            description: What the controller last observed.
            type: object
            properties:
              conditions:
                description: Ready says whether the grid can be used as configured, and if not, why.
                type: array
                items:
                  description: One aspect of the state of an object.
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      description: The aspect, such as Ready.
                      type: string
                      maxLength: 316
                    status:
                      description: Whether it holds.
                      type: string
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                    reason:
                      description: Why, as one word for programs.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    message:
                      description: Why, as a sentence for people.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation of the object that this condition describes.
                      type: integer
                      minimum: 0
                maxItems: 32
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: netboxippools.ipam.tenure.dev
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
    cluster.x-k8s.io/provider: ipam-tenure-ipam
    cluster.x-k8s.io/v1beta2: v1alpha1
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
spec:
  group: ipam.tenure.dev
  names:
    kind: NetBoxIPPool
    listKind: NetBoxIPPoolList
    plural: netboxippools
    singular: netboxippool
    categories:
    - cluster-api
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Subnets
      type: string
      jsonPath: .spec.subnets[*].cidr
    - name: VRF
      type: string
      jsonPath: .spec.vrf
    - name: Zone
      type: string
      jsonPath: .spec.dnsZone
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Serves claims with IP addresses from NetBox.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where in NetBox the addresses come from, and how they are entered there.
            type: object
            required:
            - credentialsSecretRef
            - subnets
            properties:
              credentialsSecretRef:
                description: A Secret in this namespace with the keys url and token, and ca.crt for a private authority.
                type: object
                required:
                - name
                properties:
                  name:
                    description: The name of the Secret.
                    type: string
              subnets:
                description: Prefixes or IP ranges that exist in NetBox. Each is used once those before it are full.
                type: array
                items:
                  description: A NetBox prefix to take addresses from, or an IP range inside it.
                  type: object
                  required:
                  - cidr
                  properties:
                    cidr:
                      description: The network, such as 192.0.2.0/24. Its length becomes the prefix of each address.
                      type: string
                    gateway:
                      description: The gateway to publish with each address. It is never handed out.
                      type: string
                    range:
                      description: A NetBox IP range, such as 192.0.2.10-192.0.2.99, to use instead of the whole
                        prefix.
                      type: string
                maxItems: 64
              vrf:
                description: The name of the VRF that the subnets are in. By default they are in the global table.
                type: string
              tenant:
                description: The slug of the tenant to assign new addresses to.
                type: string
              dnsZone:
                description: The domain in which each new address gets a DNS name.
                type: string
          status:
            description: What the controller last observed.
            type: object
            properties:
              observedGeneration:
                description: The generation that the controller last acted on; -1 before the first reconcile.
                type: integer
                default: -1
              conditions:
                description: The state of the object. Ready says what it is waiting for, during deletion too.
                type: array
                items:
                  description: One aspect of the state of an object.
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      description: The aspect, such as Ready.
                      type: string
                      maxLength: 316
                    status:
                      description: Whether it holds.
                      type: string
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                    reason:
                      description: Why, as one word for programs.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    message:
                      description: Why, as a sentence for people.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation of the object that this condition describes.
                      type: integer
                      minimum: 0
                maxItems: 32
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            default:
              observedGeneration: -1
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenure-ipam
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-ipam
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters/finalizers
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - metal3dataclaims
  - metal3datas
  - metal3machines
  - proxmoxmachines
  - vspheremachines
  - vspherevms
  verbs:
  - get
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - globalinclusterippools
  - globalinclusterprefixpools
  - inclusterippools
  - inclusterprefixpools
  - infobloxinstances
  - infobloxippools
  - ipaddressclaims
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - globalinclusterippools/finalizers
  - globalinclusterprefixpools/finalizers
  - inclusterippools/finalizers
  - inclusterprefixpools/finalizers
  - infobloxinstances/finalizers
  - infobloxippools/finalizers
  - ipaddressclaims/finalizers
  verbs:
  - update
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - globalinclusterippools/status
  - globalinclusterprefixpools/status
  - inclusterippools/status
  - inclusterprefixpools/status
  - infobloxinstances/status
  - infobloxippools/status
  - ipaddressclaims/status
  verbs:
  - patch
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - ipaddresses
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.tenure.dev
  resources:
  - netboxippools
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.tenure.dev
  resources:
  - netboxippools/finalizers
  verbs:
  - update
- apiGroups:
  - ipam.tenure.dev
  resources:
  - netboxippools/status
  verbs:
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  resourceNames:
  - globalinclusterippools.ipam.cluster.x-k8s.io
  - globalinclusterprefixpools.ipam.cluster.x-k8s.io
  - inclusterippools.ipam.cluster.x-k8s.io
  - inclusterprefixpools.ipam.cluster.x-k8s.io
  - infobloxippools.ipam.cluster.x-k8s.io
  - ipaddressclaims.ipam.cluster.x-k8s.io
  - ipaddresses.ipam.cluster.x-k8s.io
  - netboxippools.ipam.tenure.dev
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - patch
  resourceNames:
  - globalinclusterippools.ipam.cluster.x-k8s.io
  - inclusterippools.ipam.cluster.x-k8s.io
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions/status
  verbs:
  - patch
  resourceNames:
  - globalinclusterippools.ipam.cluster.x-k8s.io
  - inclusterippools.ipam.cluster.x-k8s.io
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - patch
  resourceNames:
  - tenure-ipam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-ipam
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tenure-ipam
subjects:
- kind: ServiceAccount
  name: tenure-ipam
  namespace: tenure-ipam-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-ipam
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - patch
  resourceNames:
  - tenure-ipam-tls
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-ipam
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tenure-ipam
subjects:
- kind: ServiceAccount
  name: tenure-ipam
  namespace: tenure-ipam-system
---
apiVersion: v1
kind: Secret
metadata:
  name: tenure-ipam-tls
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
---
apiVersion: v1
kind: Service
metadata:
  name: tenure-ipam
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
spec:
  selector:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
  ports:
  - name: webhooks
    port: 443
    targetPort: webhooks
  - name: metrics
    port: 8080
    targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure-ipam
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/instance: tenure-ipam
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tenure
        app.kubernetes.io/instance: tenure-ipam
    spec:
      serviceAccountName: tenure-ipam
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      hostNetwork: false
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector:
        kubernetes.io/os: linux
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tenure
            app.kubernetes.io/instance: tenure-ipam
      containers:
      - name: manager
        image: docker.io/library/tenure:latest
        args:
        - run
        - ipam
        - --leader-elect
        - --webhook-port=9443
        - --webhook-service=tenure-ipam
        - --refuse-deletes
        env:
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - name: metrics
          containerPort: 8080
        - name: health
          containerPort: 8081
        - name: webhooks
          containerPort: 9443
        startupProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
          periodSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
          periodSeconds: 20
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          timeoutSeconds: 5
          periodSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 192Mi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        lifecycle:
          preStop:
            sleep:
              seconds: 5
      volumes:
      - name: tmp
        emptyDir:
          sizeLimit: 64Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenure-ipam
  namespace: tenure-ipam-system
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
    cluster.x-k8s.io/provider: ipam-tenure-ipam
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/instance: tenure-ipam
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tenure-ipam
  labels:
    cluster.x-k8s.io/provider: ipam-tenure-ipam
webhooks:
- name: validation.globalinclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: v1alpha1-fields.globalinclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-globalinclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - globalinclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Exact
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.globalinclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.globalinclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterprefixpools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.globalinclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterprefixpools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.inclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: v1alpha1-fields.inclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-inclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - inclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Exact
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.inclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.inclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterprefixpools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.inclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterprefixpools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.infobloxinstance.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-infobloxinstance
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - infobloxinstances
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: validation.infobloxippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-infobloxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - infobloxippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.infobloxippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-infobloxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - infobloxippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.netboxippool.ipam.tenure.dev
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-tenure-dev-v1alpha1-netboxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.tenure.dev
    apiVersions:
    - v1alpha1
    resources:
    - netboxippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.netboxippool.ipam.tenure.dev
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /validate-ipam-tenure-dev-v1alpha1-netboxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.tenure.dev
    apiVersions:
    - v1alpha1
    resources:
    - netboxippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: protection.ipaddressclaim.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: tenure-ipam-system
      path: /protect
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - ipaddressclaims
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
  timeoutSeconds: 3
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tenure-ipam
  labels:
    cluster.x-k8s.io/provider: ipam-tenure-ipam
webhooks: []
