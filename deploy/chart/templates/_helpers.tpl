{{/* Short enough to take a suffix. */}}
{{- define "facewire.name" -}}
{{- $name := contains "facewire" .Release.Name | ternary .Release.Name (printf "%s-facewire" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{- define "facewire.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "facewire.keysSecret" -}}
{{ .Values.keys.existingSecret | default (printf "%s-keys" (include "facewire.name" .)) }}
{{- end }}

{{- define "facewire.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "facewire.name" .)) }}
{{- end }}

{{/* Empty if the chart runs no Triton, or one without TLS. */}}
{{- define "facewire.tritonSecret" -}}
{{- if and .Values.triton.enabled .Values.triton.tls.enabled }}
{{- .Values.triton.tls.existingSecret | default (printf "%s-triton-tls" (include "facewire.name" .)) }}
{{- end }}
{{- end }}

{{/* Not empty if there can be more than one engine. */}}
{{- define "facewire.several" -}}
{{- if or .Values.autoscaling.enabled (gt (int .Values.replicas) 1) }}yes{{ end -}}
{{- end }}

{{/* The next four take (list $ COMPONENT), which is "engine", "site" or "triton". */}}
{{- define "facewire.selector" -}}
app.kubernetes.io/name: facewire
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "facewire.labels" -}}
{{ include "facewire.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
helm.sh/chart: facewire-{{ (first .).Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "facewire.metadata" -}}
{{- $name := include "facewire.name" (first .) -}}
{{- /* A StatefulSet's name has at most 52 characters. */ -}}
name: {{ get (dict "engine" $name "triton" (print $name "-triton") "site" (print (trunc 47 $name) "-site")) (last .) }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "facewire.labels" . | nindent 2 }}
{{- end }}

{{- define "facewire.pod" -}}
{{- $values := (first .).Values -}}
{{- $own := eq (last .) "triton" | ternary $values.triton $values -}}
automountServiceAccountToken: false
# Or a Service named facewire would fill the FACEWIRE_* variables with its addresses.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch  # Otherwise each mount loosens the gallery's mode.
  seccompProfile: {type: RuntimeDefault}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "facewire.selector" . | nindent 8 }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
{{- with get $own $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "facewire.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
What every container of the facewire image has, so that the engine and Triton's init step see the same
networks. It ends inside `env`, which the caller may go on with.
*/}}
{{- define "facewire.container" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [facewire]
{{ include "facewire.confined" . }}
resources: {{ toJson .Values.resources }}
{{- with .Values.envFrom }}
envFrom: {{ toJson . }}
{{- end }}
env:
  - {name: FACEWIRE_CACHE, value: /cache}
  {{- range $name, $value := .Values.env }}
  - {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
  {{- end }}
{{- end }}

{{- define "facewire.mounts" -}}
- {name: tmp, mountPath: /tmp}
- {name: cache, mountPath: /cache}
{{- range .Values.extraVolumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "facewire.volumes" -}}
- {name: tmp, emptyDir: {}}
- {name: cache, emptyDir: {}}
{{- range .Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}
