# Completes as it starts, with no worker.
saga: instant
steps:
  - {name: nothing, sleep: 1d, when: "${false}"}
