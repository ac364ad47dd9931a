saga: patient
steps:
  - {name: wait, signal: go}
