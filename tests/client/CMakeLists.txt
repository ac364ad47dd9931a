skald_test(client
  SOURCES client_test.cpp examples_test.cpp
  LIBRARIES skald_client skald_json
  RUNS skald skald-orchestrator skald-worker noop_plugin skald_examples)
