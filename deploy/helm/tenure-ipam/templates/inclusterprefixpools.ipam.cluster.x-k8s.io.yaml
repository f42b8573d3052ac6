---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inclusterprefixpools.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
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
