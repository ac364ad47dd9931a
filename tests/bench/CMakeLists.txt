add_executable(skald-bench bare_loop.cpp bench.cpp callers.cpp crowd.cpp curve.cpp events.cpp fleet.cpp http_plugin.cpp http_api.cpp interfaces.cpp load.cpp main.cpp packages.cpp participants.cpp scale.cpp soak.cpp speed.cpp)
set_target_properties(skald-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(skald-bench PRIVATE skald_client skald_events skald_json skald_store skald_test_support
  skald_outbox skald_redis_barrier skald_test_databases PkgConfig::zmq)
add_dependencies(skald-bench node_package)

skald_plugin(hops hops.cpp)
set_target_properties(hops_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(skald-bench hops_plugin)

skald_plugin(crowd crowd_plugin.cpp)
set_target_properties(crowd_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(skald-bench crowd_plugin)

target_sources(skald-bench PRIVATE backup.cpp)
add_dependencies(skald-bench skald)
