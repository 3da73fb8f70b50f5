apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: post-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: { app: migrate }
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ .Values.image }}
          command: [node, -e, {{ .Files.Get "files/migrate.cjs" | toJson }}]
          env:
            - { name: edition, value: {{ .Values.edition | quote }} }
          envFrom:
            - secretRef: { name: shop-password }
