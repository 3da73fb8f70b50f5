# Made by crdFor(Database), from ../api.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.examples.keelson.dev
spec:
  group: examples.keelson.dev
  scope: Namespaced
  names:
    kind: Database
    plural: databases
    singular: database
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              default:
                memoryMiB: 64
                storageGiB: 1
              type: object
              properties:
                memoryMiB:
                  default: 64
                  type: integer
                  minimum: 16
                  maximum: 2147483647
                storageGiB:
                  default: 1
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                  type: integer
                  minimum: 1
                  maximum: 2147483647
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                conditions:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                endpoint:
                  type: string
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - type: string
          name: Reason
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - type: string
          name: Endpoint
          jsonPath: .status.endpoint
        - type: date
          name: Age
          jsonPath: .metadata.creationTimestamp
