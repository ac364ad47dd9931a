skald_test(http_plugin
  SOURCES call_test.cpp rig.cpp worker_test.cpp ${PROJECT_SOURCE_DIR}/worker/plugins/http/signature.cpp
  LIBRARIES skald_client skald_json skald_loader rapidcheck PkgConfig::sodium
  RUNS http_plugin skald-orchestrator skald-worker)
