{{- if eq (include "reconciler.kind" .) "Deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "reconciler.name" . }}
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: Recreate {{- /* the volume attaches to one node at a time */}}
  selector:
    matchLabels:
      {{- include "reconciler.selector" . | nindent 6 }}
  template:
    {{- include "reconciler.pod" . | nindent 4 }}
{{- end }}
