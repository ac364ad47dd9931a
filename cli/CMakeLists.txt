add_subdirectory(backup)
add_subdirectory(drill)
add_subdirectory(events)
add_subdirectory(launch)
add_subdirectory(new)

add_library(skald_pages OBJECT graph.cpp output.cpp picture.cpp saga_pages.cpp system.cpp system_pages.cpp
  table.cpp terminal.cpp words.cpp)
target_link_libraries(skald_pages PRIVATE skald_client skald_definition skald_json)

add_executable(skald
  bulk_commands.cpp command.cpp completion.cpp database_commands.cpp definition_commands.cpp doctor.cpp keygen.cpp main.cpp
  operator_commands.cpp saga_commands.cpp start_all.cpp view_commands.cpp
  backup/commands.cpp demo/audit.cpp demo/choreography.cpp demo/demo.cpp demo/orders.cpp demo/shop.cpp)
# The demo carries these, so that it runs without the checkout.
skald_embed(skald ../examples/shop/order.yaml ../examples/shop/audit.sql)
target_link_libraries(skald PRIVATE skald_api skald_backup skald_client skald_definition skald_drill skald_event_commands skald_event_reports
  skald_flags skald_json skald_launch skald_new skald_pages
  skald_postgres skald_redis_barrier skald_relay skald_sqlite skald_store PkgConfig::sodium)
