file(READ barrier.sql sql)
file(CONFIGURE OUTPUT barrier.sql.inc CONTENT "R\"sql(@sql@)sql\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS barrier.sql)

# The rules, for any database.
add_library(skald_barrier STATIC barrier.cpp)
target_include_directories(skald_barrier PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(skald_barrier PUBLIC skald_plugin PRIVATE skald_common)

find_package(SQLite3 3.37 REQUIRED)
add_library(skald_sqlite STATIC sqlite.cpp)
target_link_libraries(skald_sqlite PUBLIC skald_barrier PRIVATE skald_common SQLite::SQLite3)
