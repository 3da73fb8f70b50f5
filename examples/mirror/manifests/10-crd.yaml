apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mirrors.examples.keelson.dev
spec:
  group: examples.keelson.dev
  scope: Cluster
  names: { kind: Mirror, plural: mirrors, singular: mirror }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: State, type: string, jsonPath: .spec.managementState }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                managementState: { type: string, enum: [Managed, Unmanaged, Force, Removed], default: Managed }
                operatorLogLevel: { type: string, enum: [Normal, Debug, Trace, TraceAll] }
            status:
              type: object
              properties:
                observedGeneration: { type: integer }
                version: { type: string }
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: { type: string }
                      status: { type: string }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
