{{- $name := include "facewire.name" . }}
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
  template:
    metadata:
      labels: {{ merge (include "facewire.labels" $engine | fromYaml) .Values.podLabels | toJson }}
      {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464" }}
      annotations: {{ mergeOverwrite $scrape .Values.podAnnotations | toJson }}
    spec:
      {{- include "facewire.pod" $engine | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $seconds.drainDelay $seconds.grace 10 }}
      containers:
        - name: facewire
          image: {{ include "facewire.image" . | quote }}
          args: [serve]
          {{- include "facewire.container" . | nindent 10 }}
            - {name: FACEWIRE_LISTEN, value: "0.0.0.0:50051"}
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
          ports:
            - {name: grpc, containerPort: 50051}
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
            {{- include "facewire.mounts" . | nindent 12 }}
            {{- if .Values.tls.enabled }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if not $postgres }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- if .Values.calibrations.existingConfigMap }}
            - {name: calibrations, mountPath: /opt/facewire/calibrations, readOnly: true}
            {{- end }}
      volumes:
        {{- include "facewire.volumes" . | nindent 8 }}
        {{- if .Values.tls.enabled }}
        - name: tls
          secret: {secretName: {{ include "facewire.tlsSecret" . | quote }}, defaultMode: 288}  # 0440
        {{- end }}
        {{- if not $postgres }}
        - name: data
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name | quote }}}
        {{- end }}
        {{- with .Values.calibrations.existingConfigMap }}
        - name: calibrations
          configMap: {name: {{ quote . }}}
        {{- end }}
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
