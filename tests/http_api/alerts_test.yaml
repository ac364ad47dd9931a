# For `promtool test rules`. Each rule gets a series that must fire it, and one that must not.
rule_files: [../../orchestrator/api/telemetry/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a standby is no cause for alarm, but a namespace with only standbys is
    interval: 1m
    input_series:
      - {series: 'up{job="skald", instance="a"}', values: 1x5}
      - {series: 'up{job="skald", instance="b"}', values: 0x5}
      - {series: 'up{job="skald-eu", instance="c"}', values: 0x5}
      - {series: 'up{job="other", instance="d"}', values: 0x5}
      - {series: 'skald_serving{job="skald", instance="a", skald_namespace="served"}', values: 1x5}
      - {series: 'skald_serving{job="skald", instance="e", skald_namespace="served"}', values: 0x5}
      - {series: 'skald_serving{job="skald", instance="f", skald_namespace="shop"}', values: 0x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: SkaldDown
        exp_alerts:
          - exp_labels: {severity: critical, job: skald-eu}
            exp_annotations: {summary: No orchestrator of skald-eu answers.}
      - eval_time: 2m
        alertname: SkaldNotServing
        exp_alerts:
          - exp_labels: {severity: critical, job: skald, skald_namespace: shop}
            exp_annotations: {summary: No orchestrator serves the namespace shop.}

  - name: sagas
    interval: 1m
    input_series:
      - {series: 'skald_sagas{saga="order", state="stuck"}', values: 0 3x5}
      - {series: 'skald_sagas{saga="refund", state="stuck"}', values: 0x6}
      - {series: 'skald_sagas{saga="refund", state="running"}', values: 9x6}
      - {series: skald_oldest_saga_age_seconds, values: 86300+60x6}
    alert_rule_test:
      - {eval_time: 1m, alertname: SkaldSagasStuck}
      - eval_time: 3m
        alertname: SkaldSagasStuck
        exp_alerts:
          - exp_labels: {severity: critical, saga: order}
            exp_annotations: {summary: "3 order sagas are stuck, and wait for an operator."}
      - {eval_time: 1m, alertname: SkaldSagaOld}
      - eval_time: 2m
        alertname: SkaldSagaOld
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A saga has been unfinished for over a day.}

  - name: queues
    interval: 1m
    input_series:
      - {series: 'skald_commands_queued{handler="unoffered"}', values: 5x20}
      - {series: 'skald_handler_workers{handler="unoffered"}', values: 0x20}
      - {series: 'skald_commands_sent_total{handler="unoffered"}', values: 0x20}
      - {series: 'skald_commands_queued{handler="unwanted"}', values: 0x20}
      - {series: 'skald_handler_workers{handler="unwanted"}', values: 0x20}
      - {series: 'skald_commands_queued{handler="slow"}', values: 1000x20}
      - {series: 'skald_handler_workers{handler="slow"}', values: 1x20}
      - {series: 'skald_commands_sent_total{handler="slow"}', values: 0+60x20}
      - {series: 'skald_commands_queued{handler="fast"}', values: 1000x20}
      - {series: 'skald_handler_workers{handler="fast"}', values: 1x20}
      - {series: 'skald_commands_sent_total{handler="fast"}', values: 0+60000x20}
    alert_rule_test:
      - eval_time: 3m
        alertname: SkaldHandlerHasNoWorker
        exp_alerts:
          - exp_labels: {severity: critical, handler: unoffered}
            exp_annotations: {summary: "Commands wait for unoffered, which no worker offers."}
      - eval_time: 15m
        alertname: SkaldQueueBehind
        exp_alerts:
          - exp_labels: {severity: warning, handler: slow}
            exp_annotations: {summary: The queue of slow holds over 5 minutes of work.}

  - name: a business refusal is not an error
    interval: 1m
    input_series:
      - {series: 'skald_attempts_total{handler="flaky", result="ok"}', values: 0+60x20}
      - {series: 'skald_attempts_total{handler="flaky", result="timeout"}', values: 0+60x20}
      - {series: 'skald_attempts_total{handler="strict", result="failed"}', values: 0+60x20}
      - {series: 'skald_attempts_total{handler="strict", result="error"}', values: 0+1x20}
      - {series: 'skald_breaker_open{handler="flaky"}', values: 1x20}
      - {series: 'skald_breaker_open{handler="strict"}', values: 1 1 0x18}
    alert_rule_test:
      - eval_time: 15m
        alertname: SkaldHandlerErrors
        exp_alerts:
          - exp_labels: {severity: warning, handler: flaky}
            exp_annotations: {summary: 50% of the attempts of flaky end in doubt.}
      - eval_time: 6m
        alertname: SkaldBreakerOpen
        exp_alerts:
          - exp_labels: {severity: warning, handler: flaky}
            exp_annotations: {summary: The breaker of flaky has not closed for 5 minutes.}

  - name: storage, of which a Redis with no maxmemory is never short
    interval: 1m
    input_series:
      - {series: 'skald_commit_duration_seconds_bucket{job="slow", le="0.25"}', values: 0+90x20}
      - {series: 'skald_commit_duration_seconds_bucket{job="slow", le="1"}', values: 0+100x20}
      - {series: 'skald_commit_duration_seconds_bucket{job="slow", le="+Inf"}', values: 0+100x20}
      - {series: 'skald_commit_duration_seconds_bucket{job="fast", le="0.25"}', values: 0+100x20}
      - {series: 'skald_commit_duration_seconds_bucket{job="fast", le="+Inf"}', values: 0+100x20}
      - {series: 'skald_memory_bytes{job="slow"}', values: 90x20}
      - {series: 'skald_memory_limit_bytes{job="slow"}', values: 100x20}
      - {series: 'skald_memory_bytes{job="fast"}', values: 10x20}
      - {series: 'skald_memory_limit_bytes{job="fast"}', values: 100x20}
      - {series: 'skald_redis_memory_bytes{job="slow"}', values: 85x20}
      - {series: 'skald_redis_memory_limit_bytes{job="slow"}', values: 100x20}
      - {series: 'skald_redis_memory_bytes{job="fast"}', values: 85x20}
      - {series: 'skald_redis_memory_limit_bytes{job="fast"}', values: 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: SkaldCommitsSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: slow}
            exp_annotations: {summary: More than one commit in a hundred takes over 250 ms.}
      - eval_time: 6m
        alertname: SkaldMemoryShort
        exp_alerts:
          - exp_labels: {severity: warning, job: slow}
            exp_annotations: {summary: Unfinished sagas fill 90% of --max-memory.}
      - eval_time: 6m
        alertname: SkaldRedisMemoryShort
        exp_alerts:
          - exp_labels: {severity: warning, job: slow}
            exp_annotations: {summary: Redis uses 85% of its maxmemory; starts are refused from 90%.}
