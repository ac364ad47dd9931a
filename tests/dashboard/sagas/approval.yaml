saga: approval
lock: desk
steps:
  - {name: ask, signal: approved}
output: ${steps.ask}
