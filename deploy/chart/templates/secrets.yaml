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
{{- $name := include "facewire.name" . }}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- include "facewire.certificate" (list . "engine" (include "facewire.tlsSecret" .) $name .Values.tls.extraHosts) }}
{{- end }}
{{- if and (include "facewire.tritonSecret" .) (not .Values.triton.tls.existingSecret) }}
{{- include "facewire.certificate" (list . "triton" (include "facewire.tritonSecret" .) (print $name "-triton") list) }}
{{- end }}

{{- /* A Secret with an authority of its own. It takes (list $ COMPONENT SECRET SERVICE MORE-HOSTS). */}}
{{- define "facewire.certificate" }}
{{- $namespace := (first .).Release.Namespace }}
{{- $secret := index . 2 }}
{{- $service := index . 3 }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $secret }}
  namespace: {{ quote $namespace }}
  labels: {{- include "facewire.labels" (slice . 0 2) | nindent 4 }}
data:
  {{- with (lookup "v1" "Secret" $namespace $secret).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $host := printf "%s.%s" $service $namespace }}
  {{- $hosts := list $service $host (print $host ".svc") (print $host ".svc.cluster.local") "localhost" }}
  {{- $authority := genCA "facewire authority" 3650 }}
  {{- $pair := genSignedCert $service (list "127.0.0.1") (concat $hosts (last .)) 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $pair.Cert }}
  tls.key: {{ b64enc $pair.Key }}
  {{- end }}
{{- end }}
