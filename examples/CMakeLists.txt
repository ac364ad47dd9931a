foreach(source shop/orders shop/stock shop/payment travel/travel provisioning/provisioning)
  cmake_path(GET source FILENAME name)
  skald_plugin(${name} ${source}.cpp LIBRARIES skald_sqlite)
endforeach()

add_executable(travel-webhook travel/webhook.cpp)
set_target_properties(travel-webhook PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(travel-webhook PRIVATE skald_client skald_sqlite)
