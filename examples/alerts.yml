# Prometheus alert rules for hpcpool. They assume a scrape job named hpcpool that
# covers one controller and its standbys. docs/runbook.md has the mend for each reason.
groups:
  - name: hpcpool
    rules:
      - alert: HpcpoolNotActive
        expr: absent(hpcpool_active{job="hpcpool"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No controller is active, so nothing is borrowed or returned.
          description: Jobs run on. On Mesos, they are ended at --failover-timeout.

      - alert: HpcpoolStuck
        expr: hpcpool_responsive == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The control loop of {{ $labels.instance }} does not answer.
          description: Restart it. That disturbs no job.

      - alert: HpcpoolCannotAct
        # mesos-disconnected is for either lender. On Kubernetes a standby has it too, which is no fault.
        expr: >-
          hpcpool_alerts{reason=~"mesos-disconnected|demand-unknown|nodes-unknown|state-unsaved|health-brake"} > 0
          unless (hpcpool_alerts{reason="mesos-disconnected"} and on (job) hpcpool_mesos_subscribed == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: hpcpool holds still because of {{ $labels.reason }}.
          description: Run 'hpcpool explain'.

      - alert: HpcpoolNeedsAttention
        expr: hpcpool_alerts{reason!~"mesos-disconnected|demand-unknown|nodes-unknown|state-unsaved|health-brake"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: hpcpool has had the alert {{ $labels.reason }} for 15 minutes.
          description: Run 'hpcpool explain {{ $labels.pool }}'.

      - alert: HpcpoolShortOfMachines
        # A pool that is paused or at its maximum waits by your choice. One that is disconnected may be a standby's.
        expr: hpcpool_shortage_seconds > 1800 unless ignoring (reason) hpcpool_blocked{reason=~"paused|at-maximum|mesos-disconnected"}
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has been short of machines for {{ $value | humanizeDuration }}.
          description: Run 'hpcpool explain {{ $labels.pool }}' to see why offers were declined.

      - alert: HpcpoolSetupsFail
        expr: increase(hpcpool_notices_total{reason="quarantined"}[1h]) >= 5
        labels: {severity: warning}
        annotations:
          summary: Setups keep failing.
          description: Run 'hpcpool log --summary --since 1h' for the causes and hosts.

      - alert: HpcpoolLeftPaused
        expr: hpcpool_paused == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has been paused for 12 hours.
          description: Run 'hpcpool resume {{ $labels.pool }}' if it was forgotten.

      - alert: HpcpoolReloadRefused
        expr: increase(hpcpool_notices_total{reason="reload-refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A new configuration was refused, and the old one stays in force.
          description: Run 'hpcpool log --reason reload-refused --since 1h'.

      - alert: HpcpoolFrameworkRemoved
        # Only Mesos does this.
        expr: increase(hpcpool_notices_total{reason="framework-removed"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: Mesos removed the framework, and killed every borrowed node.
          description: If hpcpool was away too long, raise --failover-timeout.
