# Alert rules for Prometheus. They expect each installation to be one job whose name starts with "jmsg".
# Every node reports the backlog and the queues of all, so those take the maximum and not the sum.
groups:
  - name: jmsg
    rules:
      - alert: JmsgNodeDown
        expr: up{job=~"jmsg.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: JmsgNodeLost
        expr: max by (job) (jmsg_lost_nodes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A node has not come back. jmsg status names it, and says what its spool held."

      - alert: JmsgBrokerAway
        expr: jmsg_broker_up == 0 or jmsg_broker_blocked == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The broker is away from {{ $labels.instance }}, or short of memory or disk."

      - alert: JmsgDatabaseAway
        expr: jmsg_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not reach the database, so retries and scheduled, ordered and keyed messages wait."

      - alert: JmsgDatabaseReadOnly
        expr: jmsg_database_read_only == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The database of {{ $labels.instance }} is read-only, so retries and scheduled, ordered and keyed messages wait."

      - alert: JmsgHistoryBehind
        expr: max by (job) (jmsg_history_behind) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Outcomes wait in the journal, which takes up the broker's disk. jmsg status says why."

      - alert: JmsgSendsNotKept
        expr: sum by (job, instance) (increase(jmsg_sends_total{outcome="unavailable"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers sends with 503."

      - alert: JmsgSpoolNotDraining
        expr: jmsg_spool_messages > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are only on the disk of {{ $labels.instance }}."

      - alert: JmsgDeadDeliveries
        expr: sum by (job, name, consumer, host) (increase(jmsg_dead_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Deliveries to consumer {{ $labels.consumer }} were given up. jmsg dead says why."

      - alert: JmsgOrderKeysHeld
        expr: max by (job, name, consumer, host) (jmsg_held_order_keys) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} order keys of consumer {{ $labels.consumer }} wait for a dead delivery. jmsg held lists them."

      - alert: JmsgConsumerFailing
        expr: |
          sum by (job, name, consumer, host) (rate(jmsg_attempts_total{outcome!="delivered"}[5m]))
            / sum by (job, name, consumer, host) (rate(jmsg_attempts_total[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most attempts at consumer {{ $labels.consumer }} ({{ $labels.host }}) fail."

      - alert: JmsgConsumerBehind
        expr: |
          max by (job, name, consumer, host) (jmsg_backlog_overdue_seconds) > 300
            unless max by (job, name, consumer, host) (jmsg_consumer_paused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Consumer {{ $labels.consumer }} is {{ $value | humanizeDuration }} behind. jmsg status says why."

      - alert: JmsgQueueBackingUp
        expr: |
          max by (job, queue) (jmsg_queue_depth) > 1000
            unless max by (job, queue) (jmsg_queue_held) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait in the queue {{ $labels.queue }}."

      - alert: JmsgConfigurationProblem
        expr: max by (job) (jmsg_config_problems) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The configuration has problems. jmsg status lists them."
