# Example rules for Prometheus, for one installation scraped under the job name "casekeep". See docs/monitoring.md.
# Every replica reports the same figures from the database, so these take `max` and never `sum` of them.
groups:
  - name: casekeep
    rules:
      - alert: CasekeepDown
        expr: absent(up{job="casekeep"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No web server answers. Reviewers can work from the outage packet.

      - alert: CasekeepNotReady
        expr: casekeep_ready == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot use the database. Its /readyz says why."

      - alert: CasekeepLedgerUnwritable
        expr: casekeep_ledger_writable == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} refuses erasures and holds. Check the volume of CASEKEEP_LEDGER."

      - alert: CasekeepJobLate
        expr: max by (name) (casekeep_job_late) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The {{ $labels.name }} job is not running. Check the worker, beat and Redis.

      - alert: CasekeepJobFailing
        expr: max by (name) (casekeep_job_failing) == 1
        for: 15m
        labels: {severity: page}
        annotations:
          summary: A step of the {{ $labels.name }} job keeps failing. See the status page and the worker's log.

      - alert: CasekeepBacklogNotDraining
        expr: >-
          max by (name) (casekeep_job_backlog) > 100
          and max by (name) (casekeep_job_backlog) >= max by (name) (casekeep_job_backlog offset 15m)
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.name }} job is not keeping up. Add a worker.

      - alert: CasekeepEffectDisputed
        expr: max(casekeep_effects_unsettled{status="disputed"}) > 0
        labels: {severity: page}
        annotations:
          summary: The evidence about an effect conflicts. A reviewer must reconcile it.

      - alert: CasekeepEffectsUnknown
        expr: max(casekeep_effects_unsettled{status="unknown"}) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: For an hour there has been an effect that may or may not have happened. See the workbench.

      - alert: CasekeepEffectsOverdue
        expr: max(casekeep_effects_overdue) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Effects are past their time to settle. See the workbench.

      - alert: CasekeepConnectorFailing
        expr: max(casekeep_connectors_failing) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A connector's calls are failing. The status page says which, and why.

      - alert: CasekeepPrivacyRequestOverdue
        expr: max(casekeep_privacy_requests_overdue) > 0
        labels: {severity: ticket}
        annotations:
          summary: A privacy request is past its legal deadline. See the privacy desk.

      - alert: CasekeepFrozen
        expr: max by (scope) (casekeep_freezes) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: Dispatch has been frozen for an hour. An administrator lifts that on the status page.

      - alert: CasekeepBackupLate
        expr: max(casekeep_backup_late) == 1
        for: 1h
        labels: {severity: page}
        annotations:
          summary: There is no recent backup that passed its check. The status page says why.

      - alert: CasekeepBackupKeptTooLong
        expr: max(casekeep_backup_kept_too_long) == 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A backup has outlived CASEKEEP_BACKUP_DAYS, which erasure certificates quote. See the status page.

      - alert: CasekeepErrors
        expr: >-
          sum(rate(casekeep_http_requests_total{status=~"5.."}[5m]))
          / sum(rate(casekeep_http_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Over 1% of requests fail. Look for errors in the web server's log.

      - alert: CasekeepSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (le) (rate(casekeep_http_request_duration_seconds_bucket{route=~"/api/.*"}[5m]))) > 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: One API call in a hundred takes over a second. Check the database's load.
