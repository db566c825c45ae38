{{- if eq .Values.mode "daemon" -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "reconciler.name" . }}
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  selector:
    {{- include "reconciler.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.service.port }}, targetPort: http}
{{- end }}
