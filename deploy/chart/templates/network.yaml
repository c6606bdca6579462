{{/* A rule with no peers would allow everyone, so an empty list leaves its rule out. */}}
{{- $policy := .Values.networkPolicy }}
{{- $engine := list . "engine" }}
{{- $triton := list . "triton" }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "facewire.metadata" $engine | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "facewire.selector" $engine | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with $policy.clients }}
    - from: {{ toJson . }}
      ports: [{port: 50051}]
    {{- end }}
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 9464}]
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if and .Values.postgres.existingSecret $policy.postgres.peers }}
    - to: {{ toJson $policy.postgres.peers }}
      ports: [{port: {{ $policy.postgres.port }}}]
    {{- end }}
    {{- if .Values.triton.enabled }}
    - to:
        - podSelector:
            matchLabels: {{- include "facewire.selector" $triton | nindent 14 }}
      ports: [{port: 8001}]
    {{- end }}
    {{- range $policy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
{{- if .Values.triton.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "facewire.metadata" $triton | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "facewire.selector" $triton | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "facewire.selector" $engine | nindent 14 }}
      ports: [{port: 8001}]
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 8002}]
    {{- end }}
{{- end }}
{{- end }}
