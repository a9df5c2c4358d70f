# Tests of alerts.yml, for: promtool test rules alerts_test.yml
# Time starts at 0. A check without exp_alerts says that the rule does not fire.
rule_files: [alerts.yml]
tests:
  - name: only a standby is left
    interval: 1m
    input_series:
      - {series: 'hpcpool_active{job="hpcpool", instance="a"}', values: 1x10 stale}
      - {series: 'hpcpool_active{job="hpcpool", instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: HpcpoolNotActive, eval_time: 14m}
      - alertname: HpcpoolNotActive
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No controller is active, so nothing is borrowed or returned.
              description: Jobs run on. On Mesos, they are ended at --failover-timeout.

  - name: the loop hangs
    interval: 1m
    input_series:
      - {series: 'hpcpool_responsive{instance="a"}', values: 1 0 1 0x5}
    alert_rule_test:
      - {alertname: HpcpoolStuck, eval_time: 4m}
      - alertname: HpcpoolStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The control loop of a does not answer.
              description: Restart it. That disturbs no job.

  - name: a standby is disconnected, and later the active controller too
    interval: 1m
    input_series:
      - {series: 'hpcpool_alerts{job="hpcpool", instance="b", reason="mesos-disconnected"}', values: 1x30}
      - {series: 'hpcpool_mesos_subscribed{job="hpcpool", instance="a"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: HpcpoolCannotAct, eval_time: 10m}
      - alertname: HpcpoolCannotAct
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: hpcpool, instance: b, reason: mesos-disconnected}
            exp_annotations:
              summary: hpcpool holds still because of mesos-disconnected.
              description: Run 'hpcpool explain'.
      - {alertname: HpcpoolNeedsAttention, eval_time: 30m}

  - name: alerts with a deadline come at once, and only once
    interval: 1m
    input_series:
      - {series: 'hpcpool_alerts{pool="cpu", reason="deadline-at-risk"}', values: 1x20}
      - {series: 'hpcpool_alerts{pool="gpu", reason="lease-short"}', values: 1x20}
      - {series: 'hpcpool_alerts{pool="gpu", reason="probing"}', values: 1x20}
    alert_rule_test:
      - alertname: HpcpoolPromiseAtRisk
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, pool: cpu, reason: deadline-at-risk}
            exp_annotations:
              summary: Machines may not be back or ready in time (deadline-at-risk).
              description: Run 'hpcpool explain cpu'.
          - exp_labels: {severity: critical, pool: gpu, reason: lease-short}
            exp_annotations:
              summary: Machines may not be back or ready in time (lease-short).
              description: Run 'hpcpool explain gpu'.
      - {alertname: HpcpoolNeedsAttention, eval_time: 14m}
      - alertname: HpcpoolNeedsAttention
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, reason: probing}
            exp_annotations:
              summary: hpcpool has had the alert probing for 15 minutes.
              description: Run 'hpcpool explain gpu'.

  - name: one pool is short, and another is full
    interval: 1m
    input_series:
      - {series: 'hpcpool_shortage_seconds{pool="gpu"}', values: 0+60x40}
      - {series: 'hpcpool_shortage_seconds{pool="cpu"}', values: 0+60x40}
      - {series: 'hpcpool_blocked{pool="cpu", reason="at-maximum"}', values: 1x40}
    alert_rule_test:
      - {alertname: HpcpoolShortOfMachines, eval_time: 30m}
      - alertname: HpcpoolShortOfMachines
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu}
            exp_annotations:
              summary: Pool gpu has been short of machines for 31m 0s.
              description: Run 'hpcpool explain gpu' to see why offers were declined.

  - name: setups fail
    interval: 1m
    input_series:
      - {series: 'hpcpool_notices_total{reason="quarantined"}', values: 0x60 1+1x6}
    alert_rule_test:
      - {alertname: HpcpoolSetupsFail, eval_time: 63m}
      - alertname: HpcpoolSetupsFail
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, reason: quarantined}
            exp_annotations:
              summary: Setups keep failing.
              description: Run 'hpcpool log --summary --since 1h' for the causes and hosts.

  - name: a node looks dead in a small pool, and in a large one
    interval: 1m
    input_series:
      - {series: 'hpcpool_unhealthy_nodes{pool="gpu"}', values: 0 1x4}
      - {series: 'hpcpool_held_nodes{pool="gpu"}', values: 4x5}
      - {series: 'hpcpool_unhealthy_nodes{pool="cpu"}', values: 0 1x4}
      - {series: 'hpcpool_held_nodes{pool="cpu"}', values: 200x5}
      - {series: 'hpcpool_unhealthy_nodes{pool="empty"}', values: 0x5}
      - {series: 'hpcpool_held_nodes{pool="empty"}', values: 0x5}
    alert_rule_test:
      - {alertname: HpcpoolNodesUnhealthy, eval_time: 2m}
      - alertname: HpcpoolNodesUnhealthy
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu}
            exp_annotations:
              summary: A tenth or more of pool gpu looks dead.
              description: Run 'hpcpool status' to see which nodes.

  - name: nodes die of several causes, one with a job
    interval: 1m
    input_series:
      - {series: 'hpcpool_transitions_total{pool="cpu", state="draining", reason="unhealthy"}', values: 0x60 2x10}
      - {series: 'hpcpool_transitions_total{pool="cpu", state="closing", reason="task-ended"}', values: 0x65 1x5}
      - {series: 'hpcpool_transitions_total{pool="cpu", state="draining", reason="idle"}', values: 0+5x70}
      - {series: 'hpcpool_notices_total{reason="died-busy"}', values: 0x65 1x20}
    alert_rule_test:
      - {alertname: HpcpoolNodesKeepDying, eval_time: 65m}
      - alertname: HpcpoolNodesKeepDying
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, pool: cpu}
            exp_annotations:
              summary: Pool cpu keeps losing nodes.
              description: Run 'hpcpool log --reason unhealthy,faulty,task-ended --since 1h'.
      - {alertname: HpcpoolNodeDiedBusy, eval_time: 65m}
      - alertname: HpcpoolNodeDiedBusy
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, reason: died-busy}
            exp_annotations:
              summary: A node died while it had a job.
              description: Run 'hpcpool log --reason died-busy --since 1h'.
      - {alertname: HpcpoolNodeDiedBusy, eval_time: 82m}

  - name: a certificate has 14 days and an hour left, and another an hour
    interval: 1m
    input_series:
      - {series: 'hpcpool_credential_expiry_timestamp_seconds{credential="listen-certificate"}', values: 1213200x120}
      - {series: 'hpcpool_credential_expiry_timestamp_seconds{credential="mesos-ca"}', values: 3600x120}
    alert_rule_test:
      - alertname: HpcpoolCertificateExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, credential: mesos-ca}
            exp_annotations:
              summary: The mesos-ca expires in 30m 0s.
              description: Renew it, and run 'hpcpool reload'.
      - alertname: HpcpoolCertificateExpiring
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, credential: listen-certificate}
            exp_annotations:
              summary: The listen-certificate expires in 13d 23h 0m 0s.
              description: Renew it, and run 'hpcpool reload'.
      - {alertname: HpcpoolCredentialExpired, eval_time: 59m}
      - alertname: HpcpoolCredentialExpired
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, credential: mesos-ca}
            exp_annotations:
              summary: The mesos-ca has expired.
              description: Run 'hpcpool doctor' for the mend.

  - name: a token of three days is forgotten, and one of an hour is renewed
    interval: 4m
    input_series:
      - {series: 'hpcpool_credential_expiry_timestamp_seconds{credential="head-token"}', values: 259200x720}
      - {series: 'hpcpool_credential_expiry_timestamp_seconds{credential="kube-token"}', values: 3600+240x720}
    alert_rule_test:
      - {alertname: HpcpoolTokenExpiring, eval_time: 47h}
      - alertname: HpcpoolTokenExpiring
        eval_time: 2d
        exp_alerts:
          - exp_labels: {severity: warning, credential: head-token}
            exp_annotations:
              summary: The head-token expires in 1d 0h 0m 0s, and is not being renewed.
              description: Run 'hpcpool doctor' for the mend.
      - {alertname: HpcpoolCertificateExpiring, eval_time: 2d}

  - name: a pause is forgotten
    interval: 1m
    input_series:
      - {series: 'hpcpool_paused{pool="cpu"}', values: 1x720}
    alert_rule_test:
      - {alertname: HpcpoolLeftPaused, eval_time: 11h}
      - alertname: HpcpoolLeftPaused
        eval_time: 12h
        exp_alerts:
          - exp_labels: {severity: warning, pool: cpu}
            exp_annotations:
              summary: Pool cpu has been paused for 12 hours.
              description: Run 'hpcpool resume cpu' if it was forgotten.

  - name: a reload is refused, and Mesos removes the framework
    interval: 1m
    input_series:
      - {series: 'hpcpool_notices_total{reason="reload-refused"}', values: 0x5 1x30}
      - {series: 'hpcpool_notices_total{reason="framework-removed"}', values: 0x5 1x30}
    alert_rule_test:
      - alertname: HpcpoolReloadRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, reason: reload-refused}
            exp_annotations:
              summary: A new configuration was refused, and the old one stays in force.
              description: Run 'hpcpool log --reason reload-refused --since 1h'.
      - {alertname: HpcpoolReloadRefused, eval_time: 22m}
      - {alertname: HpcpoolFrameworkRemoved, eval_time: 5m}
      - alertname: HpcpoolFrameworkRemoved
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, reason: framework-removed}
            exp_annotations:
              summary: Mesos removed the framework, and killed every borrowed node.
              description: If hpcpool was away too long, raise --failover-timeout.

  - name: hpcpool comes back too late, and learns of the removal before its first scrape
    interval: 1m
    input_series:
      - {series: 'hpcpool_notices_total{reason="framework-removed"}', values: 0x5 stale _x120 1x90}
    alert_rule_test:
      - alertname: HpcpoolFrameworkRemoved
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: critical, reason: framework-removed}
            exp_annotations:
              summary: Mesos removed the framework, and killed every borrowed node.
              description: If hpcpool was away too long, raise --failover-timeout.
      - {alertname: HpcpoolFrameworkRemoved, eval_time: 200m}
