{{- include "reconciler.validate" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "reconciler.name" . }}
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
data:
  reconciler.yaml: |
    {{- include "reconciler.config" . | nindent 4 }}
