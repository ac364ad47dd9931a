find_package(tsl-robin-map REQUIRED)

add_library(skald_scheduler STATIC
  catalog.cpp client_operations.cpp dispatcher.cpp dispatcher_report.cpp dispatcher_workers.cpp fields.cpp gate.cpp
  lister.cpp lock_keeper.cpp lock_operations.cpp log_entry.cpp operator_views.cpp outbox.cpp partitioning.cpp peer.cpp
  requests.cpp residents.cpp scheduler.cpp subscriptions.cpp survey.cpp token.cpp worker_operations.cpp)
target_link_libraries(skald_scheduler PUBLIC skald_saga tsl::robin_map PRIVATE PkgConfig::sodium)
skald_hot(skald_scheduler)

add_library(skald_memory_store STATIC memory_store.cpp)
target_link_libraries(skald_memory_store PUBLIC skald_scheduler)
