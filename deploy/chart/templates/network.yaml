{{/* A rule with no peers would allow everyone, so an empty list leaves its rule out. */}}
{{- $policy := .Values.networkPolicy }}
{{- $servers := eq (include "facewire.owner" .) "site" | ternary (list "engine" "site") (list "engine") }}
{{- $triton := list . "triton" }}
{{- if $policy.enabled }}
{{- range $servers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "facewire.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "facewire.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with and (eq . "engine") $policy.clients }}
    - from: {{ toJson . }}
      ports: [{port: 50051}{{ if $.Values.http.enabled }}, {port: 8080}{{ end }}]
    {{- end }}
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 9464}]
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if and $.Values.postgres.existingSecret $policy.postgres.peers }}
    - to: {{ toJson $policy.postgres.peers }}
      ports: [{port: {{ $policy.postgres.port }}}]
    {{- end }}
    {{- if $.Values.triton.enabled }}
    - to:
        - podSelector:
            matchLabels: {{- include "facewire.selector" $triton | nindent 14 }}
      ports: [{port: 8001}]
    {{- end }}
    {{- range $policy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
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
        {{- range $servers }}
        - podSelector:
            matchLabels: {{- include "facewire.selector" (list $ .) | nindent 14 }}
        {{- end }}
      ports: [{port: 8001}]
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 8002}]
    {{- end }}
{{- end }}
{{- end }}
