add_subdirectory(dashboard)
add_subdirectory(http)
add_subdirectory(telemetry)

add_library(skald_api STATIC bridge.cpp compiler.cpp connection.cpp conversations.cpp listen_address.cpp router.cpp)
target_link_libraries(skald_api PUBLIC skald_scheduler PRIVATE PkgConfig::zmq)
