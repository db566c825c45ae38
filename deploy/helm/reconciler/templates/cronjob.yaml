{{- if eq (include "reconciler.kind" .) "CronJob" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "reconciler.name" . }}
  labels:
    {{- include "reconciler.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.cronjob.schedule | quote }}
  timeZone: {{ .Values.cronjob.timeZone | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ int .Values.cronjob.activeDeadlineSeconds }}
      {{- if gt (int .Values.shards) 1 }}
      completionMode: Indexed
      completions: {{ int .Values.shards }}
      parallelism: {{ int .Values.shards }}
      backoffLimitPerIndex: 0 {{- /* with backoffLimit, one failed shard would end the others */}}
      {{- else }}
      backoffLimit: 0 {{- /* the next run is the retry */}}
      {{- end }}
      template:
        {{- include "reconciler.pod" . | nindent 8 }}
{{- end }}
