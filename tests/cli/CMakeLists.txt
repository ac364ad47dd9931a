skald_test(cli
  SOURCES command_test.cpp flags_test.cpp json_test.cpp operator_test.cpp
  LIBRARIES skald_flags skald_json rapidcheck
  RUNS skald skald-orchestrator skald-worker noop_plugin skald_examples)
