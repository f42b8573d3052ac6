---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: netboxippools.ipam.tenure.dev
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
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
