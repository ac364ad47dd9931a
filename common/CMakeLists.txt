add_library(skald_common STATIC
  dealer.cpp error.cpp file.cpp handshake.cpp invariant.cpp keys.cpp log.cpp process.cpp random.cpp sockets.cpp text.cpp time.cpp
  value.cpp value_equality.cpp wakeup.cpp writer.cpp)
set_target_properties(skald_common PROPERTIES UNITY_BUILD OFF) # So that a plugin links only the libraries that it uses.
target_include_directories(skald_common PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(skald_common PUBLIC SKALD_VERSION="${PROJECT_VERSION}" PRIVATE MSGPACK_NO_BOOST)
target_link_libraries(skald_common
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE msgpackc-cxx spdlog::spdlog PkgConfig::zmq PkgConfig::sodium)
skald_hot(skald_common)

# Typed data and outcomes, which plugins and clients share.
add_library(skald_data STATIC data.cpp)
target_include_directories(skald_data PUBLIC include)
target_compile_features(skald_data PUBLIC cxx_std_23)
target_link_libraries(skald_data PRIVATE skald_common)

find_package(CLI11 REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
add_library(skald_flags STATIC flags.cpp flags_file.cpp flags_manual.cpp)
target_compile_options(skald_flags PRIVATE -O1) # It runs once, and CLI11 is slow to optimise.
target_link_libraries(skald_flags PUBLIC skald_common PRIVATE CLI11::CLI11 PkgConfig::yaml)

add_library(skald_yaml STATIC yaml/events.cpp yaml/fault.cpp yaml/fields.cpp yaml/literal.cpp yaml/yaml.cpp)
target_link_libraries(skald_yaml PUBLIC skald_common PRIVATE PkgConfig::yaml)

find_package(nlohmann_json REQUIRED)
add_library(skald_json STATIC json.cpp)
target_link_libraries(skald_json PUBLIC skald_common PRIVATE nlohmann_json::nlohmann_json PkgConfig::sodium)

add_library(skald_redis STATIC
  redis.cpp redis_address.cpp redis_cluster.cpp redis_directory.cpp redis_durability.cpp redis_link.cpp redis_sentinel.cpp)
target_link_libraries(skald_redis PUBLIC skald_common PRIVATE PkgConfig::hiredis PkgConfig::uriparser)
pkg_check_modules(hiredis_ssl QUIET IMPORTED_TARGET hiredis_ssl openssl)
if(hiredis_ssl_FOUND)
  target_sources(skald_redis PRIVATE redis_tls.cpp)
  target_link_libraries(skald_redis PRIVATE PkgConfig::hiredis_ssl)
else()
  target_sources(skald_redis PRIVATE redis_no_tls.cpp)
endif()
