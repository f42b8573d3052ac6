---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: infobloxippools.ipam.cluster.x-k8s.io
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
