add_library(skald_store STATIC
  archive_reader.cpp fence.cpp known_ids.cpp layout.cpp private_redis.cpp process_name.cpp recovery.cpp redis_store.cpp retention.cpp roster.cpp
  shortcut.cpp transaction.cpp)
target_link_libraries(skald_store PUBLIC skald_fleet skald_redis PRIVATE PkgConfig::sodium)
