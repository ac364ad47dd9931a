# Alert rules for Prometheus: name this file under `rule_files`. docs/monitoring.md says what to do about each.
# They expect one scrape job for each Redis, named `skald` or `skald-...`.
groups:
  - name: skald
    rules:
      - alert: SkaldDown
        expr: max by (job) (up{job=~"skald(-.*)?"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No orchestrator of {{ $labels.job }} answers.

      - alert: SkaldNotServing
        expr: max by (job, skald_namespace) (skald_serving) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No orchestrator serves the namespace {{ $labels.skald_namespace }}.

      - alert: SkaldSagasStuck
        expr: sum by (job, saga) (skald_sagas{state="stuck"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} {{ $labels.saga }} sagas are stuck, and wait for an operator."

      - alert: SkaldHandlerHasNoWorker
        expr: skald_commands_queued > 0 and skald_handler_workers == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Commands wait for {{ $labels.handler }}, which no worker offers.

      - alert: SkaldBreakerOpen
        expr: skald_breaker_open == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The breaker of {{ $labels.handler }} has not closed for 5 minutes.

      - alert: SkaldHandlerErrors
        expr: |
          sum by (job, handler) (rate(skald_attempts_total{result=~"error|timeout|lost"}[5m]))
            / sum by (job, handler) (rate(skald_attempts_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts of {{ $labels.handler }} end in doubt."

      - alert: SkaldQueueBehind
        expr: |
          skald_commands_queued > 300 * rate(skald_commands_sent_total[5m]) and skald_handler_workers > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The queue of {{ $labels.handler }} holds over 5 minutes of work.

      # Raise this if your sagas are meant to wait for days.
      - alert: SkaldSagaOld
        expr: skald_oldest_saga_age_seconds > 86400
        labels: {severity: warning}
        annotations:
          summary: A saga has been unfinished for over a day.

      - alert: SkaldCommitsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(skald_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one commit in a hundred takes over 250 ms.

      - alert: SkaldMemoryShort
        expr: skald_memory_bytes / skald_memory_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Unfinished sagas fill {{ $value | humanizePercentage }} of --max-memory.

      - alert: SkaldRedisMemoryShort
        expr: skald_redis_memory_bytes / (skald_redis_memory_limit_bytes > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory; starts are refused from 90%.
