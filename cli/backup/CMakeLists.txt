add_library(skald_backup STATIC
  event_copier.cpp file.cpp lock_lines.cpp partition_copier.cpp restore.cpp shard.cpp site.cpp source.cpp take.cpp)
set_target_properties(skald_backup PROPERTIES UNITY_BUILD_BATCH_SIZE 32)
skald_embed(skald_backup site.lua ../../events/range.lua)
target_link_libraries(skald_backup PUBLIC skald_store PRIVATE skald_events PkgConfig::sodium)
