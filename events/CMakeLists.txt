# What subscribers declare, with no Redis: the loader needs only this.
add_library(skald_declaration STATIC declaration.cpp)
target_link_libraries(skald_declaration PUBLIC skald_common skald_data)

add_library(skald_events STATIC
  bus.cpp consumer.cpp courier.cpp cycles.cpp dead_letters.cpp event.cpp flows.cpp holding.cpp holding_partitions.cpp
  holding_payloads.cpp horizon.cpp inbox.cpp index.cpp keeper.cpp membership.cpp publisher.cpp registry.cpp repeats.cpp
  tail.cpp trace.cpp transaction.cpp trimming.cpp verdict.cpp waiting.cpp)
set_target_properties(skald_events PROPERTIES UNITY_BUILD_BATCH_SIZE 32)
skald_embed(skald_events attend.lua range.lua transaction.lua)
target_link_libraries(skald_events PUBLIC skald_declaration skald_redis PRIVATE skald_json PkgConfig::sodium)

# What `skald events`, the HTTP API and the gateway share.
add_library(skald_event_reports STATIC network.cpp reports.cpp sagas.cpp)
target_link_libraries(skald_event_reports PUBLIC skald_events)
