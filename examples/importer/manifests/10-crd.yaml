apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imports.examples.keelson.dev
spec:
  group: examples.keelson.dev
  scope: Namespaced
  names: { kind: Import, plural: imports, singular: import }
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: URL, type: string, jsonPath: .spec.url }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [url]
              properties:
                url: { type: string, pattern: "^https?://" }
                intervalSeconds: { type: integer, minimum: 1, default: 600 }
