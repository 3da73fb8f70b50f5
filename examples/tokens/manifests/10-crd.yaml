apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tokens.examples.keelson.dev
spec:
  group: examples.keelson.dev
  scope: Namespaced
  names: { kind: Token, plural: tokens, singular: token }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Expires, type: string, jsonPath: .status.expires }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                bytes: { type: integer, minimum: 16, maximum: 1024, default: 32 }
                lifetimeSeconds: { type: integer, minimum: 1, maximum: 315360000, default: 86400 }
            status:
              type: object
              properties:
                expires: { type: string, format: date-time }
