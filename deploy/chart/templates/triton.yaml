{{- if .Values.triton.enabled }}
{{- $triton := list . "triton" }}
{{- $own := .Values.triton }}
{{- $tls := include "facewire.tritonSecret" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "facewire.metadata" $triton | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  progressDeadlineSeconds: 1800  # Its image is large.
  strategy:
    type: RollingUpdate
    rollingUpdate: {{ toJson $own.rollingUpdate }}
  selector:
    matchLabels: {{- include "facewire.selector" $triton | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "facewire.labels" $triton | fromYaml) .Values.podLabels | toJson }}
      {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8002" }}
      annotations: {{ mergeOverwrite $scrape .Values.podAnnotations | toJson }}
    spec:
      {{- include "facewire.pod" $triton | nindent 6 }}
      terminationGracePeriodSeconds: 45
      initContainers:
        {{- range $index, $image := list $own.previousImage (include "facewire.image" .) }}
        {{- if $image }}
        - name: {{ if $index }}export{{ else }}export-previous{{ end }}
          image: {{ quote $image }}
          args: [models, export-triton, /repository{{ if not $own.gpus }}, --cpu{{ end }}]
          {{- include "facewire.container" $ | nindent 10 }}
          volumeMounts:
            {{- include "facewire.mounts" $ | nindent 12 }}
            - {name: repository, mountPath: /repository}
        {{- end }}
        {{- end }}
      containers:
        - name: triton
          image: {{ quote $own.image }}
          args:
            - tritonserver
            - --model-repository=/repository
            - --disable-auto-complete-config
            - --allow-http=true
            - --allow-metrics=true
            - --http-address=0.0.0.0
            - --http-port=8000
            - --grpc-address=0.0.0.0
            - --grpc-port=8001
            - --metrics-address=0.0.0.0
            - --metrics-port=8002
            # Engines look the name up again when a connection ends, and so find new pods.
            - --grpc-max-connection-age=60000
            {{- if $tls }}
            - --grpc-use-ssl=true
            - --grpc-server-cert=/tls/tls.crt
            - --grpc-server-key=/tls/tls.key
            {{- end }}
            {{- range $own.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: HOME, value: /tmp}
          {{- include "facewire.confined" . | nindent 10 }}
          {{- $gpus := gt (int $own.gpus) 0 | ternary (dict "limits" (dict "nvidia.com/gpu" $own.gpus)) dict }}
          resources: {{ merge $gpus $own.resources | toJson }}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          startupProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}  # Until its address has left the DNS.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: repository, mountPath: /repository, readOnly: true}
            {{- if $tls }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        {{- include "facewire.volumes" . | nindent 8 }}
        - {name: repository, emptyDir: {}}
        {{- with $tls }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}  # 0440
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "facewire.metadata" $triton | nindent 2 }}
spec:
  clusterIP: None  # Each engine gets every pod's address, and takes them in turn.
  selector: {{- include "facewire.selector" $triton | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
{{- end }}
