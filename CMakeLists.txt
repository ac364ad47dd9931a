cmake_minimum_required(VERSION 3.22)
project(skald VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/settings.cmake)
include(cmake/libraries.cmake)
include(cmake/embed.cmake)

add_subdirectory(common)
add_subdirectory(orchestrator)
add_subdirectory(client)
add_subdirectory(worker)
add_subdirectory(cli)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
