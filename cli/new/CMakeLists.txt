add_library(skald_new OBJECT new.cpp)
target_link_libraries(skald_new PRIVATE skald_client)

# A starter is the files of templates/all and then those of its language's folder, unchanged.
file(GLOB templates CONFIGURE_DEPENDS LIST_DIRECTORIES false RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} templates/*/*)
foreach(template ${templates})
  file(READ ${template} text)
  string(APPEND entries "Template{\"${template}\", R\"text(${text})text\"},\n")
endforeach()
file(CONFIGURE OUTPUT templates.inc CONTENT "@entries@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
target_include_directories(skald_new PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Each starter gets a copy of skald.env, by which it finds this checkout and build.
string(REPLACE "'" "'\\''" source "${PROJECT_SOURCE_DIR}")
string(REPLACE "'" "'\\''" build "${PROJECT_BINARY_DIR}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/starter/skald.env @ONLY CONTENT [[
# Where Skald is on this machine.
SKALD_SOURCE='@source@'
SKALD_BUILD='@build@'
]])

# With these the C++ starter compiles its one file against the libraries that are built already.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/starter/plugin.flags CONTENT "\
-std=c++20 -shared -fPIC -fvisibility=hidden $<$<BOOL:${SKALD_SANITIZE}>:-fsanitize=${sanitizers}>
\"-I${PROJECT_SOURCE_DIR}/worker/include\" \"-I${PROJECT_SOURCE_DIR}/common/include\"
\"-Wl,--version-script=${PROJECT_SOURCE_DIR}/worker/plugin/exports.map\"
\"$<TARGET_FILE:skald_sqlite>\" \"$<TARGET_FILE:skald_barrier>\"
\"$<TARGET_FILE:skald_plugin>\" \"$<TARGET_FILE:skald_data>\" \"$<TARGET_FILE:skald_common>\"
-lsqlite3 -lfmt
")

# So that the linter sees it.
add_library(skald_starter OBJECT EXCLUDE_FROM_ALL templates/cpp/bank.cpp)
target_link_libraries(skald_starter PRIVATE skald_sqlite)
