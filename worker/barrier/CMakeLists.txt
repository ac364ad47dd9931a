# The rules, for any database. Each target below adds one, so that a plugin links only the library that it uses.
add_library(skald_barrier STATIC barrier.cpp rules.cpp)
skald_embed(skald_barrier barrier.sql)
target_link_libraries(skald_barrier PUBLIC skald_plugin PRIVATE skald_common)

find_package(SQLite3 3.37 REQUIRED)
add_library(skald_sqlite STATIC sqlite.cpp)
target_link_libraries(skald_sqlite PUBLIC skald_barrier PRIVATE skald_common SQLite3::SQLite3)

pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
add_library(skald_postgres STATIC postgres.cpp)
target_link_libraries(skald_postgres PUBLIC skald_barrier PRIVATE skald_common PkgConfig::libpq)

add_library(skald_redis_barrier STATIC redis.cpp)
target_link_libraries(skald_redis_barrier PUBLIC skald_barrier PRIVATE skald_redis)
