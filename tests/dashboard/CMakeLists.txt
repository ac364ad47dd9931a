include(${PROJECT_SOURCE_DIR}/cmake/npm.cmake)

add_custom_target(dashboard_test DEPENDS ${npm_packages})
add_dependencies(dashboard_test skald-orchestrator)
add_dependencies(tests dashboard_test)
add_test(NAME dashboard COMMAND ${node} ${CMAKE_CURRENT_SOURCE_DIR}/dashboard_test.js)
set_tests_properties(dashboard PROPERTIES TIMEOUT 600 PROCESSORS 2 ENVIRONMENT BUILD_FOLDER=${PROJECT_BINARY_DIR})
