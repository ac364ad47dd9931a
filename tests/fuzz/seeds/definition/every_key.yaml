saga: trip
deadline: 1.5h
lock: traveller-${input.who}
notify: trips.announce
steps:
  - name: seats
    action: seats.hold
    compensation: seats.release
    each: ${input.legs}
    max_parallel: 4
    input: {leg: "${item}", place: [0x10, 2.0, ~, '${index}']}
    timeout: 2s
    pending_timeout: 3m
    retry: &brisk {attempts: 3, backoff: 10ms, max_backoff: 1s}
    compensation_retry: *brisk
    optional: true
    fail_fast: true
    label: Holding seats # shown meanwhile
    compensation_label: !!str Releasing
  - {name: quote, action: fares.quote, read_only: true, after: []}
  - name: approval
    signal: approved
    after: [seats, quote]
    when: >
      ${steps.quote.total > 100}
  - {name: pause, sleep: 5m}
  - {name: pay, action: cards.charge, pivot: true, require: "${steps.approval.ok != false}"}
output: ${steps.pay}
