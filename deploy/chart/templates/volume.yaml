{{- if not (or .Values.postgres.existingSecret .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "facewire.metadata" (list . "engine") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep  # The gallery outlives the release.
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
