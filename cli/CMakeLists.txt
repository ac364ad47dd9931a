add_subdirectory(drill)
add_subdirectory(new)

add_executable(skald
  command.cpp database_commands.cpp definition_commands.cpp main.cpp operator_commands.cpp output.cpp saga_commands.cpp
  table.cpp demo/audit.cpp demo/demo.cpp demo/shop.cpp)
# The demo carries these, so that it runs without the checkout.
skald_embed(skald ../examples/shop/order.yaml ../examples/shop/audit.sql)
target_link_libraries(skald PRIVATE skald_client skald_definition skald_drill skald_flags skald_json skald_new
  skald_postgres skald_redis_barrier skald_relay skald_sqlite)
