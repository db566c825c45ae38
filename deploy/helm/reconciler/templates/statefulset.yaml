{{- if eq (include "reconciler.kind" .) "StatefulSet" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "reconciler.name" . }}
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
spec:
  replicas: {{ mul .Values.shards .Values.replicas }}
  serviceName: {{ include "reconciler.name" . }}-pods
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "reconciler.selector" . | nindent 6 }}
  template:
    {{- include "reconciler.pod" . | nindent 4 }}
  {{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        {{- include "reconciler.claim" . | nindent 8 }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "reconciler.name" . }}-pods
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "reconciler.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
