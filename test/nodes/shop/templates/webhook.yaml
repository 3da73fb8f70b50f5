{{- $host := printf "shop.%s.svc" .Release.Namespace }}
{{- $ca := genCA "shop-ca" 3650 }}
{{- $serving := genSignedCert $host nil (list $host) 365 $ca }}
apiVersion: v1
kind: Secret
metadata:
  name: shop-tls
data:
  cert: {{ $serving.Cert | b64enc }}
  key: {{ $serving.Key | b64enc }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
webhooks:
  - name: orders.shop.example
    sideEffects: None
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    clientConfig:
      service: { namespace: {{ .Release.Namespace }}, name: shop }
      caBundle: {{ $ca.Cert | b64enc }}
    objectSelector:
      matchLabels: { shop.example/order: "true" }
    rules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps] }
