apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: greeters.examples.keelson.dev
spec:
  group: examples.keelson.dev
  scope: Cluster
  names:
    kind: Greeter
    plural: greeters
    singular: greeter
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                managementState:
                  type: string
                  enum:
                    - Managed
                    - Unmanaged
                    - Force
                    - Removed
                logLevel:
                  type: string
                  enum:
                    - ''
                    - Normal
                    - Debug
                    - Trace
                    - TraceAll
                operatorLogLevel:
                  type: string
                  enum:
                    - ''
                    - Normal
                    - Debug
                    - Trace
                    - TraceAll
                observedConfig:
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                unsupportedConfigOverrides:
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                forceRedeploymentReason:
                  type: string
                failedRevisionLimit:
                  type: integer
                  minimum: -1
                  maximum: 2147483647
                succeededRevisionLimit:
                  type: integer
                  minimum: -1
                  maximum: 2147483647
                port:
                  default: 8095
                  type: integer
                  minimum: 1
                  maximum: 65535
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                version:
                  type: string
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
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        format: date-time
                        nullable: true
                        type: string
                    required:
                      - type
                      - status
                readyReplicas:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                generations:
                  type: array
                  items:
                    type: object
                    properties:
                      group:
                        type: string
                      resource:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      lastGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      hash:
                        type: string
                    required:
                      - group
                      - resource
                      - namespace
                      - name
                latestAvailableRevision:
                  x-kubernetes-validations:
                    - rule: self >= oldSelf
                      message: must not fall
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                latestAvailableRevisionReason:
                  type: string
                nodeStatuses:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - nodeName
                  x-kubernetes-validations:
                    - rule: size(self.filter(node, has(node.targetRevision) && node.targetRevision != 0)) <= 1
                      message: at most one node may have a targetRevision
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      nodeName:
                        type: string
                      nodeUID:
                        type: string
                      currentRevision:
                        x-kubernetes-validations:
                          - rule: self >= oldSelf
                            message: must not fall
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      targetRevision:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      lastFailedRevision:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      lastFailedTime:
                        format: date-time
                        type: string
                      lastFailedReason:
                        type: string
                      lastFailedCount:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      lastFallbackCount:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      lastFailedRevisionErrors:
                        type: array
                        items:
                          type: string
                    required:
                      - nodeName
                    x-kubernetes-validations:
                      - rule: has(self.currentRevision) || !has(oldSelf.currentRevision)
                        message: currentRevision must stay set
                      - rule: oldSelf.?nodeName.hasValue() || (!has(self.currentRevision) && !has(self.targetRevision))
                        message: a new entry must have neither currentRevision nor targetRevision
                        optionalOldSelf: true
          required:
            - spec
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: integer
          name: Revision
          jsonPath: .status.latestAvailableRevision
