skald_plugin(chain chain.cpp LIBRARIES skald_redis_barrier skald_sqlite)
target_compile_options(chain_plugin PRIVATE -O0)
skald_plugin(in_c in_c.c)

# The first C++ on a page of the manual, as a plugin.
set(page ${PROJECT_SOURCE_DIR}/docs/events.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
execute_process(COMMAND sed -n -e "/^```$/q" -e "/^#include/,$p" ${page} OUTPUT_VARIABLE code)
file(CONFIGURE OUTPUT events_page.cpp CONTENT "@code@" @ONLY)
skald_plugin(events_page ${CMAKE_CURRENT_BINARY_DIR}/events_page.cpp)
set_target_properties(chain_plugin events_page_plugin in_c_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)

skald_test(events SIDE_BY_SIDE
  SOURCES backup_test.cpp barrier_test.cpp delivery_test.cpp edges_test.cpp failure_test.cpp keeper_test.cpp
          registry_test.cpp size_test.cpp topology_test.cpp rig.cpp ../http_plugin/rig.cpp ../integration/stored.cpp
  LIBRARIES skald_backup skald_client skald_events skald_json skald_loader skald_outbox skald_test_databases
  RUNS skald skald-orchestrator skald-worker chain_plugin events_page_plugin http_plugin in_c_plugin noop_plugin)
