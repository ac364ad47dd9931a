# The package is built where it lies, as npm expects, so every build folder shares it.
set(package ${PROJECT_SOURCE_DIR}/client/node)
file(GLOB sources CONFIGURE_DEPENDS ${package}/src/*.ts ${package}/*.json)
add_custom_target(node_modules COMMAND ${PROJECT_SOURCE_DIR}/scripts/npm-ci ${package})
add_custom_command(OUTPUT ${package}/dist/barrier.sql
  COMMAND npm run --silent build WORKING_DIRECTORY ${package}
  DEPENDS node_modules ${sources} ${PROJECT_SOURCE_DIR}/worker/barrier/barrier.sql)
add_custom_target(node_package DEPENDS ${package}/dist/barrier.sql)
add_dependencies(tests node_package skald-orchestrator)

add_test(NAME node_client COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/client.test.mjs)
set_tests_properties(node_client PROPERTIES TIMEOUT 600 ENVIRONMENT SKALD_BUILD=${PROJECT_BINARY_DIR})
