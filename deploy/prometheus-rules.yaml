# These watch reconciler itself; findings reach you through its sinks. The times suit a cycle every five minutes.
groups:
  - name: reconciler
    rules:
      - alert: ReconcilerAbsent
        expr: absent(reconciler_last_attempt_timestamp_seconds)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No reconciler is reporting, so stale addresses go unnoticed.

      - alert: ReconcilerStalled
        expr: time() - reconciler_last_attempt_timestamp_seconds > 1800
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped finishing cycles."

      - alert: ReconcilerFailing
        expr: reconciler_last_attempt_timestamp_seconds - reconciler_last_success_timestamp_seconds > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Every recent cycle of {{ $labels.instance }} had an error. Its log names the target."

      - alert: ReconcilerCannotDeliver
        expr: reconciler_undelivered > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Alerts are not reaching the sink {{ $labels.sink }}."

      - alert: ReconcilerRefreshFailed
        expr: increase(reconciler_refreshes_total{outcome="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A refresh failed on {{ $labels.instance }}. `reconciler history` says why."

      - alert: ReconcilerThrottled
        expr: rate(reconciler_aws_throttles_total[30m]) / rate(reconciler_aws_calls_total[30m]) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "AWS throttles over a tenth of the calls to {{ $labels.service }}."

      # For a set-up with no sinks. With one, this repeats its page.
      - alert: ReconcilerCriticalFindings
        expr: max by (kind) (reconciler_open_findings{severity="critical"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A critical {{ $labels.kind }} finding is open."
