// A chart that does what real ones do: a password that it looks up or makes, its own CA, a checksum, and hooks.
import { scratchFolder, writeFiles } from "../../support/releases.ts";

const helpers = `
{{- define "labels" }}{ app: {{ .Release.Name }}, helm.sh/chart: web-{{ .Chart.Version }} }{{ end }}
{{- define "old" }}{{ (lookup "v1" "Secret" .Release.Namespace "web").data | default dict | toJson }}{{ end }}`;

const config = `
apiVersion: v1
kind: ConfigMap
metadata: { name: web }
data: { host: "www.{{ .Values.domain }}" }`;

const secret = `
{{- $old := include "old" . | fromJson }}
{{- $ca := genCA "web-ca" 365 }}
{{- $name := printf "web.%s.svc" .Release.Namespace }}
{{- $tls := genSignedCert $name nil (list $name) 365 $ca }}
apiVersion: v1
kind: Secret
metadata: { name: web }
data:
  password: {{ $old.password | default (randAlphaNum 20 | b64enc) }}
  tls.crt: {{ $tls.Cert | b64enc }}
  tls.key: {{ $tls.Key | b64enc }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: {{ .Release.Name }} }
webhooks:
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig:
      service: { namespace: {{ .Release.Namespace }}, name: web }
      caBundle: {{ $ca.Cert | b64enc }}`;

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, labels: {{ include "labels" . }} }
spec:
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata:
      labels: {{ include "labels" . }}
      annotations:
        revision: "{{ .Release.Revision }}"
        checksum/config: {{ include (print $.Template.BasePath "/config.yaml") . | sha256sum }}
    spec:
      containers: [{ name: web, image: "{{ .Values.image }}" }]`;

const hooks = `
{{- range $phase := list "pre-install" "post-install" "pre-upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $phase }}
  annotations: { helm.sh/hook: {{ $phase }}, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded" }
spec:
  backoffLimit: 0
  template:
    spec: { restartPolicy: Never, containers: [{ name: job, image: "{{ $.Values.image }}" }] }
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: { name: once, annotations: { helm.sh/hook: pre-install } }
stringData: { key: {{ randAlphaNum 16 | quote }} }
---
apiVersion: batch/v1
kind: Job
metadata: { name: {{ .Release.Name }}-setup }
spec:
  template:
    spec: { restartPolicy: Never, containers: [{ name: job, image: "{{ .Values.image }}" }] }
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: extra }
{{- end }}`;

/** With `plain`, it has no certificates, which are slow to make. */
export function webChart(version: string, image: string, { plain = false } = {}): string {
  return writeFiles(scratchFolder(), [
    ["Chart.yaml", `apiVersion: v2\nname: web\nversion: ${version}\n`],
    ["values.yaml", `image: ${image}\ndomain: example\n`],
    ["templates/_helpers.tpl", helpers],
    ["templates/config.yaml", config],
    ["templates/secret.yaml", plain ? "" : secret],
    ["templates/deployment.yaml", deployment],
    ["templates/hooks.yaml", hooks],
  ]);
}
