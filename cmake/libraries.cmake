# Libraries that more than one folder uses. scripts/install-deps installs them all.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ${PROJECT_IS_TOP_LEVEL}) # packaging/ looks at them all.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(msgpack REQUIRED NAMES msgpack-cxx msgpack)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(uriparser REQUIRED IMPORTED_TARGET liburiparser)

# Releases newer than Debian 12's.
if(NOT TARGET msgpackc-cxx)
  add_library(msgpackc-cxx ALIAS msgpack-cxx)
endif()
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-includefmt/ranges.h>) # Where fmt::join has moved.
endif()
