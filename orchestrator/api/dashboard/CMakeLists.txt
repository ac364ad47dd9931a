include(${PROJECT_SOURCE_DIR}/cmake/npm.cmake)

set(dist ${CMAKE_CURRENT_BINARY_DIR}/dist)
set(bundle ${dist}/index.html ${dist}/main.js ${dist}/main.css ${dist}/icon.svg ${dist}/licenses.txt)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(recipe ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js ${CMAKE_CURRENT_SOURCE_DIR}/tsconfig.json)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${recipe} .
  COMMAND node bundle.js
  DEPENDS ${npm_packages} ${recipe} ${sources}
  COMMENT "Bundling the dashboard")

add_library(skald_dashboard STATIC assets.cpp)
target_include_directories(skald_dashboard PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(skald_dashboard PRIVATE SKALD_DASHBOARD_FILES="${dist}")
# A compiler cache would not see the embedded files change.
set_target_properties(skald_dashboard PROPERTIES UNITY_BUILD OFF CXX_COMPILER_LAUNCHER "")
set_source_files_properties(assets.cpp PROPERTIES OBJECT_DEPENDS "${bundle}")
