apiVersion: v1
kind: Secret
metadata:
  name: shop-password
data:
  password: {{ randAlphaNum 24 | b64enc }}
