---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inclusterippools.ipam.cluster.x-k8s.io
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
          namespace: {{ .Release.Namespace | quote }}
          path: /convert
          port: 443
