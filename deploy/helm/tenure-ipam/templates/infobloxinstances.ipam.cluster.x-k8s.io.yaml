---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: infobloxinstances.ipam.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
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
