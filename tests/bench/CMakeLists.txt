add_executable(skald-bench bare_loop.cpp bench.cpp load.cpp main.cpp scale.cpp speed.cpp)
set_target_properties(skald-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(skald-bench PRIVATE skald_client skald_json skald_store skald_test_support PkgConfig::zmq)
