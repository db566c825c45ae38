{{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) (ne (include "reconciler.kind" .) "StatefulSet") -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "reconciler.name" . }}
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep {{- /* it holds the state backups */}}
spec:
  {{- include "reconciler.claim" . | nindent 2 }}
{{- end }}
