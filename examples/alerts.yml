# Prometheus alert rules for hpcpool. They assume a scrape job named hpcpool that
# covers one controller and its standbys. docs/runbook.md has the mend for each reason.
# After a change, run: promtool test rules alerts_test.yml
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

      - alert: HpcpoolPromiseAtRisk
        # These have a deadline, so they cannot wait like the rest.
        expr: hpcpool_alerts{reason=~"deadline-at-risk|lease-short"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Machines may not be back or ready in time ({{ $labels.reason }}).
          description: Run 'hpcpool explain {{ $labels.pool }}'.

      - alert: HpcpoolNeedsAttention
        expr: hpcpool_alerts{reason!~"mesos-disconnected|demand-unknown|nodes-unknown|state-unsaved|health-brake|deadline-at-risk|lease-short"} > 0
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

      - alert: HpcpoolNodesUnhealthy
        # It has to fire within --heartbeat-timeout, after which such nodes are replaced.
        expr: hpcpool_unhealthy_nodes > 0 and hpcpool_unhealthy_nodes >= hpcpool_held_nodes / 10
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A tenth or more of pool {{ $labels.pool }} looks dead.
          description: Run 'hpcpool status' to see which nodes.

      - alert: HpcpoolNodesKeepDying
        expr: sum by (pool) (increase(hpcpool_transitions_total{state=~"draining|closing", reason=~"unhealthy|faulty|task-ended"}[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} keeps losing nodes.
          description: Run 'hpcpool log --reason unhealthy,faulty,task-ended --since 1h'.

      - alert: HpcpoolNodeDiedBusy
        expr: increase(hpcpool_notices_total{reason="died-busy"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A node died while it had a job.
          description: Run 'hpcpool log --reason died-busy --since 1h'.

      - alert: HpcpoolCertificateExpiring
        expr: 0 < hpcpool_credential_expiry_timestamp_seconds{credential!~".*-token"} - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.credential }} expires in {{ $value | humanizeDuration }}.
          description: Renew it, and run 'hpcpool reload'.

      - alert: HpcpoolTokenExpiring
        # A short-lived token is no trouble while something renews it, so this waits until it has not changed for two days.
        expr: >-
          0 < hpcpool_credential_expiry_timestamp_seconds{credential=~".*-token"} - time() < 2 * 86400
          and hpcpool_credential_expiry_timestamp_seconds == hpcpool_credential_expiry_timestamp_seconds offset 2d
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.credential }} expires in {{ $value | humanizeDuration }}, and is not being renewed.
          description: Run 'hpcpool doctor' for the mend.

      - alert: HpcpoolCredentialExpired
        expr: hpcpool_credential_expiry_timestamp_seconds <= time()
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.credential }} has expired.
          description: Run 'hpcpool doctor' for the mend.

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
        # Only Mesos does this. After a long absence the count is 1 from the first scrape, which increase() cannot see.
        expr: >-
          increase(hpcpool_notices_total{reason="framework-removed"}[1h]) > 0
          or (hpcpool_notices_total{reason="framework-removed"} > 0 unless hpcpool_notices_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: Mesos removed the framework, and killed every borrowed node.
          description: If hpcpool was away too long, raise --failover-timeout.
