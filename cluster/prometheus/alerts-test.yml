# For `promtool test rules`.
rule_files: [alerts.yml]
tests:
  - name: a node dies, and the other is left with one copy
    interval: 1m
    input_series:
      - {series: 'tocsin_ready{job="tocsin", instance="a"}', values: 1x10}
      - {series: 'tocsin_member_up{job="tocsin", instance="a", member="b"}', values: 1x4 0x5}
      - {series: 'tocsin_wanted_copies{job="tocsin", instance="a"}', values: 2x10}
      - {series: 'tocsin_writes_total{job="tocsin", instance="a", copies="1"}', values: 0x4 1+1x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: TocsinNodeDown}
      - {eval_time: 4m, alertname: TocsinWritesShortOfCopies}
      - {eval_time: 8m, alertname: TocsinAllNodesDown}
      - eval_time: 8m
        alertname: TocsinNodeDown
        exp_alerts:
          - exp_labels: {severity: warning, job: tocsin, member: b}
            exp_annotations: {summary: "b is down, or cut off from some of its peers."}
      - eval_time: 8m
        alertname: TocsinWritesShortOfCopies
        exp_alerts:
          - exp_labels: {severity: critical, job: tocsin, instance: a, copies: "1"}
            exp_annotations: {summary: a answers writes that are on one disk alone.}
  - name: a lone node has one copy by design, and then dies
    interval: 1m
    input_series:
      - {series: 'tocsin_ready{job="tocsin", instance="a"}', values: 1x4 stale}
      - {series: 'tocsin_wanted_copies{job="tocsin", instance="a"}', values: 1x4 stale}
      - {series: 'tocsin_writes_total{job="tocsin", instance="a", copies="1"}', values: 0+5x4 stale}
    alert_rule_test:
      - {eval_time: 4m, alertname: TocsinWritesShortOfCopies}
      - eval_time: 8m
        alertname: TocsinAllNodesDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Tocsin node can serve, so alerts are not being delivered."}
