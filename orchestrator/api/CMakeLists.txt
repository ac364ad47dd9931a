add_subdirectory(dashboard)
add_subdirectory(http)
add_subdirectory(telemetry)

add_library(skald_api STATIC
  allow_list.cpp bridge.cpp compiler.cpp connection.cpp conversations.cpp doorkeeper.cpp forwarder.cpp listen_address.cpp peer_link.cpp roles.cpp router.cpp
  router_settings.cpp)
target_link_libraries(skald_api PUBLIC skald_flags skald_fleet PRIVATE PkgConfig::zmq)
skald_hot(skald_api)
