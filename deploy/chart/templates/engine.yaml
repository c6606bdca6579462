{{- $engine := list . "engine" }}
{{- $postgres := .Values.postgres.existingSecret }}
{{- $seconds := .Values.seconds }}
{{- if and (include "facewire.several" .) (not $postgres) }}
{{- fail "Replicas cannot share an SQLite gallery. Set postgres.existingSecret, or keep one replica and no autoscaling." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "facewire.metadata" $engine | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  progressDeadlineSeconds: {{ add $seconds.startup 600 }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
    {{- else }}
    type: Recreate  # One pod at a time has the volume.
    {{- end }}
  selector:
    matchLabels: {{- include "facewire.selector" $engine | nindent 6 }}
  template: {{- include "facewire.server" $engine | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "facewire.metadata" $engine | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "facewire.selector" $engine | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
      appProtocol: {{ .Values.tls.enabled | ternary "tls" "grpc" }}
    {{- if .Values.http.enabled }}
    - name: http
      port: {{ .Values.http.port }}
      targetPort: http
      appProtocol: {{ .Values.tls.enabled | ternary "https" "http" }}
    {{- end }}
