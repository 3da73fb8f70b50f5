# Prometheus rules for Keelson. They expect it to be scraped as the job cluster-version-operator.
groups:
  - name: keelson
    rules:
      - alert: ClusterVersionOperatorDown
        expr: absent(keelson_leader{job="cluster-version-operator"} == 1)
        for: 10m
        labels: { severity: critical, namespace: openshift-cluster-version }
        annotations:
          summary: No Keelson process is leading.
          description: Nothing is repaired or updated until one is. Run "keelson explain", and read the log of its pod.
      - alert: ClusterOperatorDown
        expr: |
          max by (namespace, name) (cluster_operator_up{job="cluster-version-operator"}) == 0
          unless on (name) keelson_suspended_operator
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: An operator is not available.
          description: '{{ $labels.name }} has not been Available for 10 minutes. Run "keelson explain" for the cause.'
      - alert: ClusterOperatorDegraded
        # An operator that says nothing of Degraded holds up an update, just as one that says True.
        expr: |
          max by (namespace, name) (
            cluster_operator_conditions{job="cluster-version-operator", name!="version", condition="Degraded"}
            or cluster_operator_conditions{job="cluster-version-operator", name="version", condition="Failing"}
            or on (namespace, name) (cluster_operator_up{job="cluster-version-operator"} * 0 + 1)
          ) == 1 unless on (name) keelson_suspended_operator
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: An operator is degraded, or does not say whether it is.
          description: '{{ $labels.name }} has been in that state for 30 minutes. Run "keelson explain" for the cause.'
      - alert: ClusterOperatorFlapping
        expr: |
          max by (namespace, name) (
            delta(cluster_operator_condition_transitions{job="cluster-version-operator", condition="Available"}[3m])
          ) > 2 unless on (name) keelson_suspended_operator
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: An operator keeps becoming unavailable.
          description: The Available condition of {{ $labels.name }} has been changing back and forth for 10 minutes.
      - alert: ClusterReleaseNotAccepted
        expr: |
          max by (namespace, name, reason) (
            cluster_operator_conditions{name="version", condition="ReleaseAccepted"}
          ) == 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The requested release is refused.
          description: The reason is {{ $labels.reason }}. "keelson diff" lists what blocks it, and "keelson update --clear" withdraws it.
      - alert: CannotRetrieveUpdates
        expr: |
          max by (namespace) (
            cluster_operator_conditions{name="version", condition="RetrievedUpdates", reason!="NoChannel"}
          ) == 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The update service has given no usable answer for an hour.
          description: New releases, fixes among them, go unnoticed. "keelson update" shows the error.
      - alert: CannotEvaluateConditionalUpdates
        expr: |
          time() - min by (namespace, version, reason) (
            cluster_version_conditional_update_condition_seconds{condition="Recommended", status="Unknown"}
          ) >= 3600
        labels: { severity: warning }
        annotations:
          summary: The risks of an update cannot be evaluated.
          description: Whether {{ $labels.version }} is safe for this cluster has been unknown for an hour. "keelson update" shows why.
      - alert: OpenShiftUpdateRiskMightApply
        expr: max by (namespace, risk, reason) (cluster_version_risk_conditions{condition="Applies"}) != 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A known risk of an update may apply to this cluster.
          description: The risk is {{ $labels.risk }}. "keelson update" describes it.
      - alert: ClusterNotUpgradeable
        expr: max by (namespace, name) (cluster_operator_conditions{name="version", condition="Upgradeable"}) == 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Minor and major updates are held back.
          description: Patch updates are not affected. "keelson update" shows what stands in the way.
      - alert: UpdateAvailable
        expr: max by (namespace, channel, upstream) (cluster_version_available_updates) > 0
        labels: { severity: info }
        annotations:
          summary: An update is recommended.
          description: The channel {{ $labels.channel }} offers a newer release. "keelson update" lists it.
      - alert: KeelsonObjectsContested
        expr: max by (namespace) (keelson_contested_objects) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Another controller keeps changing objects of the release.
          description: '"keelson explain" names it. Stop it, or leave the field to it with "keelson exempt".'
      - alert: KeelsonNotObserving
        expr: max by (namespace) (keelson_stale_watches) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Keelson cannot see a part of the cluster.
          description: Drift there goes unrepaired, and no update completes. "keelson explain" names the kinds and the error.
