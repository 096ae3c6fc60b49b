# Prometheus alert rules for one installation, scraped as the job "fusegate". See docs/telemetry.md.
groups:
  - name: fusegate
    rules:
      - alert: FusegateNodeDown
        expr: up{job="fusegate"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} does not answer /metrics.'
          description: The node is down, or it does not accept the token that Prometheus sends.

      - alert: FusegateRoleMissing
        expr: |
          absent(fusegate_role{role="gateway"})
          or absent(fusegate_role{role="control-plane"})
          or absent(fusegate_role{role="jobs"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'No node runs the role {{ $labels.role }}.'
          description: >-
            Calls need a gateway. Sign-ins, deploys and changes need a control plane. Without jobs, audit events wait
            unsealed and reach no sink.

      - alert: FusegateRedisDown
        expr: fusegate_store_up{store="redis"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot reach Redis.'
          description: Its calls are refused with 503 before anything runs.

      - alert: FusegateDatabaseDown
        expr: fusegate_store_up{store="database"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot reach the database.'
          description: >-
            In production mode, tokens and servers that a gateway knows keep working for 15 minutes, and audit events
            wait in Redis. In embedded mode, calls fail at once.

      - alert: FusegateAuditBacklogHigh
        expr: max(fusegate_audit_backlog_largest_events) > 100000
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanize }} audit events of one tenant wait to be sealed.'
          description: A tenant's calls are refused once 500,000 of its events wait. Check the jobs role and the database.

      - alert: FusegateRefusingCalls
        expr: |
          sum(rate(fusegate_refusals_total{reason="unavailable"}[2m]))
          + sum(rate(fusegate_calls_total{outcome="unavailable"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Calls are being refused with 503.
          description: A store is down, a tenant's audit backlog is full, or there is no room for a worker.

      - alert: FusegateOutcomesUnknown
        expr: sum(increase(fusegate_calls_total{outcome="outcome_unknown"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Some calls may have run without an answer.
          description: >-
            A worker was lost, or an event could not be recorded. For the second, the node's log has the event under
            "could not record a call".

      - alert: FusegateWorkersCrashing
        expr: increase(fusegate_worker_crashes_total[10m]) > 3
        labels: { severity: warning }
        annotations:
          summary: 'Workers on {{ $labels.instance }} keep ending.'
          description: Only the running calls of their tenants fail. Look for "A sandbox worker was lost" in the node's log.

      - alert: FusegateSinkLagging
        expr: max by (kind) (fusegate_sink_lag_seconds) > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A {{ $labels.kind }} sink is {{ $value | humanizeDuration }} behind.'
          description: Calls are not affected, and delivery resumes in order. GET /api/v1/health names the sink.
