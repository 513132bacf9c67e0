# The journal's figures come from whichever process is the learner, so `max by (model)` merges the
# instances, and `keep_firing_for` (Prometheus 2.42 or later) bridges a failover.
# A counter's growth is its value less its least in the period, which holds across instances.
groups:
  - name: stream-nb-pipeline
    rules:
      - alert: StreamNbNoLearner
        expr: |
          group by (model) (last_over_time(stream_nb_restores_total[1d]))
          unless on (model) (
            stream_nb_role{role="learner"} == 1 and ignoring (role) stream_nb_loop_age_seconds < 60
          )
          or absent_over_time(stream_nb_restores_total[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.model "stream-nb" }} has no working learner'
          runbook: docs/runbook.md#streamnbnolearner

      - alert: StreamNbLagGrowing
        expr: |
          max by (model, topic) (max_over_time(stream_nb_consumer_lag_offsets[1m]))
          > max by (model, topic) (max_over_time(stream_nb_consumer_lag_offsets[1m] offset 10m))
          > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} is falling behind {{ $labels.topic }}"
          runbook: docs/runbook.md#streamnblaggrowing

      - alert: StreamNbDeadLetters
        expr: |
          max by (model, reason) (stream_nb_dead_letters_total)
          - min by (model, reason) (min_over_time(stream_nb_dead_letters_total[15m]))
          > 0
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has dead letters: {{ $labels.reason }}"
          runbook: docs/runbook.md#streamnbdeadletters

      - alert: StreamNbStaleReplica
        expr: stream_nb_replica_staleness_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has an old copy of {{ $labels.model }}"
          runbook: docs/runbook.md#streamnbstalereplica

      - alert: StreamNbSpamdDropping
        expr: increase(stream_nb_spamd_unpublished_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers mail that never reaches Kafka"
          runbook: docs/runbook.md#streamnbspamddropping

  - name: stream-nb-model
    rules:
      # Against all predictions, not labeled ham: if people report only mistakes, every labeled
      # ham is a lost one.
      - alert: StreamNbHamLost
        expr: |
          (
            max by (model) (stream_nb_outcomes_total{outcome="false_positive"})
            - min by (model) (min_over_time(stream_nb_outcomes_total{outcome="false_positive"}[1h]))
            >= 3
          ) > 0.005 * sum by (model) (
            max by (model, class) (stream_nb_predictions_total)
            - min by (model, class) (min_over_time(stream_nb_predictions_total[1h]))
          )
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} is calling ham spam"
          runbook: docs/runbook.md#streamnbhamlost

      - alert: StreamNbNoBetterThanBaseline
        expr: |
          (
            max by (model) (stream_nb_recent_kappa_majority{horizon="window"}) <= 0
            or max by (model) (stream_nb_recent_kappa_temporal{horizon="window"}) <= 0
          )
          and max by (model) (stream_nb_recent_scored_labels{horizon="window"}) >= 200
          and max by (model) (stream_nb_recent_label_coverage{horizon="window"}) >= 0.5
        for: 30m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} does no better than a guess"
          runbook: docs/runbook.md#streamnbnobetterthanbaseline

      - alert: StreamNbDrift
        expr: |
          max by (model) (stream_nb_drifts_total)
          > min by (model) (min_over_time(stream_nb_drifts_total[30m]))
          and max by (model) (stream_nb_last_drift_error_ratio{side="after"})
          > max by (model) (stream_nb_last_drift_error_ratio{side="before"})
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: "The error rate of {{ $labels.model }} has risen"
          runbook: docs/runbook.md#streamnbdrift

      - alert: StreamNbLabelsDriedUp
        expr: |
          max by (model) (stream_nb_events_total{kind="unlabeled"})
          - min by (model) (min_over_time(stream_nb_events_total{kind="unlabeled"}[6h]))
          >= 1000
          and max by (model) (stream_nb_label_delay_seconds_count)
          == min by (model) (min_over_time(stream_nb_label_delay_seconds_count[6h]))
        for: 30m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} gets events but no labels"
          runbook: docs/runbook.md#streamnblabelsdriedup

      - alert: StreamNbLabelsOneSided
        expr: |
          max by (model) (stream_nb_recent_class_support{horizon="window"})
          / (max by (model) (stream_nb_recent_scored_labels{horizon="window"}) >= 200)
          > 0.99
        for: 30m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} gets labels of one class only"
          runbook: docs/runbook.md#streamnblabelsonesided
