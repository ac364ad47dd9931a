add_dependencies(tests node_package skald-orchestrator)

add_test(NAME node_client COMMAND node --test-force-exit ${CMAKE_CURRENT_SOURCE_DIR}/client.test.mjs)
set_tests_properties(node_client PROPERTIES TIMEOUT 600 ENVIRONMENT SKALD_BUILD=${PROJECT_BINARY_DIR})
