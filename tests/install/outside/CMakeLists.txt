# A user's project, which asks for no C++ standard.
cmake_minimum_required(VERSION 4.4)
project(outside CXX)

if(SKALD_URL)
  include(FetchContent)
  FetchContent_Declare(skald GIT_REPOSITORY ${SKALD_URL} GIT_TAG main)
  FetchContent_MakeAvailable(skald)
else()
  find_package(skald 0.1 REQUIRED)
endif()

skald_plugin(depot depot.cpp)

add_executable(buyer EXCLUDE_FROM_ALL buyer.cpp)
target_link_libraries(buyer PRIVATE skald_client)
