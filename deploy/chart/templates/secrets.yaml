{{/* Each is made once. An upgrade finds it in the cluster and keeps it. */}}
{{- $namespace := .Release.Namespace }}
{{- if not .Values.keys.existingSecret }}
{{- $secret := include "facewire.keysSecret" . }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ quote $namespace }}
  labels: {{- include "facewire.labels" (list . "engine") | nindent 4 }}
data:
  {{- with (lookup "v1" "Secret" $namespace $secret).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  api-key: {{ randAlphaNum 40 | b64enc }}
  recognition-key: {{ randAlphaNum 40 | b64enc }}
  {{- end }}
{{- end }}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $secret := include "facewire.tlsSecret" . }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $secret }}
  namespace: {{ quote $namespace }}
  labels: {{- include "facewire.labels" (list . "engine") | nindent 4 }}
data:
  {{- with (lookup "v1" "Secret" $namespace $secret).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $name := include "facewire.name" . }}
  {{- $host := printf "%s.%s" $name $namespace }}
  {{- $hosts := list $name $host (print $host ".svc") (print $host ".svc.cluster.local") "localhost" }}
  {{- $authority := genCA "facewire authority" 3650 }}
  {{- $pair := genSignedCert $name (list "127.0.0.1") (concat $hosts .Values.tls.extraHosts) 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $pair.Cert }}
  tls.key: {{ b64enc $pair.Key }}
  {{- end }}
{{- end }}
