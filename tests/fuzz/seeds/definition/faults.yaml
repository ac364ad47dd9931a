%YAML 1.2
---
saga: t
steps:
- {name: a, sleep: 1s, after: b}
- {name: b, signal: s, compensate: c}
...
