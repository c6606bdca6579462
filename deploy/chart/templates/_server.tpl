{{/* The template of a pod that runs `facewire serve`. It takes (list $ COMPONENT). */}}
{{- define "facewire.server" -}}
{{- $self := . }}
{{- with first . }}
{{- $name := include "facewire.name" . }}
{{- $postgres := .Values.postgres.existingSecret }}
{{- $http := and .Values.http.enabled (eq (last $self) "engine") }}
{{- $tritonTls := include "facewire.tritonSecret" . }}
{{- $seconds := .Values.seconds -}}
metadata:
  labels: {{ merge (include "facewire.labels" $self | fromYaml) .Values.podLabels | toJson }}
  {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464" }}
  annotations: {{ mergeOverwrite $scrape .Values.podAnnotations | toJson }}
spec:
  {{- include "facewire.pod" $self | nindent 2 }}
  terminationGracePeriodSeconds: {{ add $seconds.drainDelay $seconds.grace 10 }}
  containers:
    - name: facewire
      image: {{ include "facewire.image" . | quote }}
      args: [serve]
      {{- include "facewire.container" . | nindent 6 }}
        - {name: FACEWIRE_LISTEN, value: "0.0.0.0:50051"}
        {{- if $http }}
        - {name: FACEWIRE_HTTP, value: "0.0.0.0:8080"}
        - {name: FACEWIRE_HTTP_HOSTS, value: {{ join " " .Values.http.hosts | quote }}}
        {{- end }}
        - {name: FACEWIRE_METRICS, value: "0.0.0.0:9464"}
        - {name: FACEWIRE_DRAIN_DELAY, value: {{ quote $seconds.drainDelay }}}
        - {name: FACEWIRE_GRACE, value: {{ quote $seconds.grace }}}
        {{- if and (include "facewire.several" .) $seconds.maxConnectionAge }}
        - {name: FACEWIRE_MAX_CONNECTION_AGE, value: {{ quote $seconds.maxConnectionAge }}}
        {{- end }}
        {{- $keys := include "facewire.keysSecret" . | quote }}
        - name: FACEWIRE_API_KEY
          valueFrom:
            secretKeyRef: {name: {{ $keys }}, key: api-key}
        - name: FACEWIRE_RECOGNITION_KEY
          valueFrom:
            secretKeyRef: {name: {{ $keys }}, key: recognition-key, optional: true}
        {{- if .Values.tls.enabled }}
        - {name: FACEWIRE_TLS_CERT, value: /tls/tls.crt}
        - {name: FACEWIRE_TLS_KEY, value: /tls/tls.key}
        {{- else }}
        - {name: FACEWIRE_INSECURE, value: "true"}
        {{- end }}
        - name: FACEWIRE_STORE
          {{- if $postgres }}
          valueFrom:
            secretKeyRef: {name: {{ quote $postgres }}, key: {{ quote .Values.postgres.secretKey }}}
          {{- else }}
          value: /data/gallery.db
          {{- end }}
        {{- if .Values.triton.enabled }}
        - {name: FACEWIRE_TRITON, value: "{{ $name }}-triton:8001"}
        {{- end }}
        {{- if $tritonTls }}
        - {name: FACEWIRE_TRITON_TLS_CA, value: /triton/ca.crt}
        {{- end }}
        - {name: FACEWIRE_RECORD, value: {{ quote .Values.visits.record }}}
        - {name: FACEWIRE_KEEP_DAYS, value: {{ quote .Values.visits.keepDays }}}
        {{- if eq (last $self) (include "facewire.owner" .) }}
        {{- include "facewire.owned" . | nindent 8 }}
        {{- end }}
      ports:
        - {name: grpc, containerPort: 50051}
        {{- if $http }}
        - {name: http, containerPort: 8080}
        {{- end }}
        - {name: metrics, containerPort: 9464}
      # Over HTTP, because the kubelet's gRPC probes cannot speak TLS.
      startupProbe:
        httpGet: {path: /livez, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 6
        failureThreshold: {{ div $seconds.startup 2 }}
      livenessProbe:
        httpGet: {path: /livez, port: metrics}
        periodSeconds: 10
        timeoutSeconds: 6
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 3
        timeoutSeconds: 3
        failureThreshold: 2
      volumeMounts:
        {{- include "facewire.mounts" . | nindent 8 }}
        {{- if .Values.tls.enabled }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- if $tritonTls }}
        - {name: triton, mountPath: /triton, readOnly: true}
        {{- end }}
        {{- if not $postgres }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- if .Values.calibrations.existingConfigMap }}
        - {name: calibrations, mountPath: /opt/facewire/calibrations, readOnly: true}
        {{- end }}
  volumes:
    {{- include "facewire.volumes" . | nindent 4 }}
    {{- if .Values.tls.enabled }}
    - name: tls
      secret: {secretName: {{ include "facewire.tlsSecret" . | quote }}, defaultMode: 288}  # 0440
    {{- end }}
    {{- with $tritonTls }}
    - name: triton
      secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
    {{- end }}
    {{- if not $postgres }}
    - name: data
      persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name | quote }}}
    {{- end }}
    {{- with .Values.calibrations.existingConfigMap }}
    - name: calibrations
      configMap: {name: {{ quote . }}}
    {{- end }}
{{- end }}
{{- end }}

{{/*
The component whose one pod watches the cameras and sends the events. Empty if there is neither to do.
With PostgreSQL, engines overlap during an upgrade even if there is only one, so that pod is another.
*/}}
{{- define "facewire.owner" -}}
{{- with .Values }}
{{- if or .cameras.names .visits.webhook.existingSecret .visits.mqtt.existingSecret }}
{{- empty .postgres.existingSecret | ternary "engine" "site" }}
{{- end }}
{{- end }}
{{- end }}

{{/* The variables that only the owner has. */}}
{{- define "facewire.owned" -}}
{{- $cameras := list -}}
- {name: FACEWIRE_COLLECTION, value: {{ required "Cameras and receivers need visits.collection." .Values.visits.collection | quote }}}
{{- range $index, $camera := .Values.cameras.names }}
{{- $cameras = printf "%s=env:CAMERA_URL_%d" $camera $index | append $cameras }}
- name: CAMERA_URL_{{ $index }}
  valueFrom:
    secretKeyRef:
      name: {{ required "cameras.names needs cameras.existingSecret." $.Values.cameras.existingSecret | quote }}
      key: {{ quote $camera }}
{{- end }}
- {name: FACEWIRE_CAMERAS, value: {{ join " " $cameras | quote }}}
{{- with .Values.visits.webhook.existingSecret }}
- name: FACEWIRE_WEBHOOK
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: url}
- name: FACEWIRE_WEBHOOK_SECRET
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: secret}
{{- end }}
{{- with .Values.visits.mqtt.existingSecret }}
- name: FACEWIRE_MQTT
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: url}
{{- end }}
{{- end }}
