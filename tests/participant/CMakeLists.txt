add_library(skald_test_databases STATIC servers.cpp)
target_compile_options(skald_test_databases PRIVATE -O0)
target_link_libraries(skald_test_databases PUBLIC skald_test_support skald_postgres skald_sqlite)

# The C++ on a page of the manual, as a plugin.
set(page ${PROJECT_SOURCE_DIR}/docs/participants.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
execute_process(COMMAND sed -e "/^```cpp$/,/^```$/!d" -e "/^```/d" ${page} OUTPUT_VARIABLE code)
file(CONFIGURE OUTPUT page.cpp CONTENT "@code@" @ONLY)
skald_plugin(page ${CMAKE_CURRENT_BINARY_DIR}/page.cpp LIBRARIES skald_sqlite)
target_compile_options(page_plugin PRIVATE -O0)
set_target_properties(page_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)

skald_test(participant
  SOURCES bank.cpp barrier_test.cpp drivers_test.cpp outbox_test.cpp page_test.cpp
  LIBRARIES skald_client skald_json skald_outbox skald_redis skald_redis_barrier skald_test_databases
  RUNS skald skald-orchestrator skald-worker page_plugin)
