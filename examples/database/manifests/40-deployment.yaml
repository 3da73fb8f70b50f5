apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: example-database
spec:
  replicas: 1
  selector:
    matchLabels: { app: database }
  template:
    metadata:
      labels: { app: database }
    spec:
      serviceAccountName: operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: operator
          image: localhost/keelson:latest
          command: [node, /opt/keelson/dist/examples/database.js]
          env:
            - { name: RELEASE_VERSION, value: 0.0.1-snapshot }
            # A release pins this image, and copies it to an air-gapped site, as it does a container's own.
            - { name: RELATED_IMAGE_VALKEY, value: "docker.io/valkey/valkey:9.1" }
          ports:
            - { name: health, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 5
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 10m, memory: 80Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
