add_subdirectory(dashboard)

add_library(skald_api STATIC compiler.cpp connection.cpp listen_address.cpp router.cpp)
target_link_libraries(skald_api PUBLIC skald_scheduler PRIVATE PkgConfig::zmq)
