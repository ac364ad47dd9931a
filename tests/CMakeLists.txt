find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_subdirectory(support)

# `tests` builds every suite. Each is one Catch2 program, build/tests/NAME_test, and one CTest test.
add_custom_target(tests)
function(skald_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES;RUNS" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE skald_test_support ${arg_LIBRARIES})
  target_compile_options(${name}_test PRIVATE -O0) # Catch2's macros take three times as long to optimise.
  add_dependencies(tests ${name}_test)
  if(arg_RUNS)
    add_dependencies(${name}_test ${arg_RUNS})
  endif()
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

add_subdirectory(common)
add_subdirectory(definition)
add_subdirectory(client)
add_subdirectory(worker)
add_subdirectory(cli)
add_subdirectory(bench)
