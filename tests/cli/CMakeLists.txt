skald_test(cli
  SOURCES command_test.cpp operator_test.cpp
  LIBRARIES skald_json
  RUNS skald skald-orchestrator skald-worker noop_plugin skald_examples)
