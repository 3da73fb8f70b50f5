apiVersion: examples.keelson.dev/v1
kind: Token
metadata:
  name: session-key
  namespace: example-tokens
spec:
  lifetimeSeconds: 3600
---
apiVersion: examples.keelson.dev/v1
kind: Token
metadata:
  name: webhook-key
  namespace: example-tokens
spec:
  bytes: 64
