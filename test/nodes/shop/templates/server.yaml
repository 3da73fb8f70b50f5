apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: { app: shop }
  ports:
    - { name: api, port: 80, targetPort: 8080 }
    - { name: webhook, port: 443, targetPort: 8443 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 2 }
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
      annotations:
        checksum/config: {{ include (print $.Template.BasePath "/config.yaml") . | sha256sum }}
    spec:
      containers:
        - name: server
          image: {{ .Values.image }}
          command: [node, -e, {{ .Files.Get "files/server.cjs" | toJson }}]
          env:
            - { name: edition, value: {{ .Values.edition | quote }} }
          envFrom:
            - configMapRef: { name: shop }
            - secretRef: { name: shop-password }
            - secretRef: { name: shop-tls }
          readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1 }
