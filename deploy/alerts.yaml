# Prometheus rules. For the Prometheus operator, put `groups` under the `spec` of a PrometheusRule.
groups:
  - name: tenure
    rules:
      - alert: TenureDeletionStuck
        expr: max by (job, kind) (tenure_terminating_oldest_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} has been deleting for {{ $value | humanizeDuration }}.
          description: Run `tenure stuck` to see what it is waiting for.
      - alert: TenureDeletionNeedsAPerson
        expr: >-
          max by (job, kind, reason)
          (tenure_terminating_objects{reason=~"Ledger.*|UnknownDriver|AccountChanged"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} is blocked by {{ $labels.reason }}, which waiting will not fix.
      - alert: TenureResourceLeaked
        expr: max by (job, driver) (tenure_leaked_resources) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} resources of driver {{ $labels.driver }} have our marker and no object."
          description: "`tenure resources` lists them as leaked, and `tenure sweep` can delete them."
      - alert: TenureCreateOutcomeUnknown
        expr: max by (job, controller) (tenure_open_create_attempts) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Controller {{ $labels.controller }} has had creates of unknown outcome for half an hour.
      - alert: TenureProviderFailing
        expr: >-
          sum by (job, driver) (rate(tenure_provider_calls_total{result=~"error|timeout"}[10m]))
          / sum by (job, driver) (rate(tenure_provider_calls_total[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.driver }} fail."
      - alert: TenureNoLeader
        expr: max by (job, name) (leader_election_master_status{name=~"tenure-.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the lease {{ $labels.name }}, so nothing is created or released.
      - alert: TenurePassHung
        expr: workqueue_longest_running_processor_seconds > 300 and on (job, instance, controller) tenure_open_create_attempts
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A reconcile of controller {{ $labels.controller }} has run for {{ $value | humanizeDuration }}.
