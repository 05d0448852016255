# A case for "promtool test rules": two nodes report the same two late consumers, of which one is paused.
rule_files: [../../../conf/prometheus-alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'jmsg_backlog_overdue_seconds{job="jmsg", instance="a", name="order", consumer="1", host="h"}', values: 600x10}
      - {series: 'jmsg_backlog_overdue_seconds{job="jmsg", instance="b", name="order", consumer="1", host="h"}', values: 600x10}
      - {series: 'jmsg_backlog_overdue_seconds{job="jmsg", instance="a", name="order", consumer="2", host="h"}', values: 600x10}
      - {series: 'jmsg_consumer_paused{job="jmsg", instance="a", name="order", consumer="1", host="h"}', values: 0x10}
      - {series: 'jmsg_consumer_paused{job="jmsg", instance="a", name="order", consumer="2", host="h"}', values: 1x10}
    alert_rule_test:
      - eval_time: 8m
        alertname: JmsgConsumerBehind
        exp_alerts:
          - exp_labels: {job: jmsg, name: order, consumer: "1", host: h, severity: warning}
            exp_annotations: {summary: Consumer 1 is 10m 0s behind. jmsg status says why.}
