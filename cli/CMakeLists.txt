# The demo carries these, so that it runs without the checkout.
foreach(name order.yaml audit.sql)
  set(file ${PROJECT_SOURCE_DIR}/examples/shop/${name})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"text(@text@)text\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()

add_executable(skald
  command.cpp definition_commands.cpp main.cpp operator_commands.cpp output.cpp saga_commands.cpp table.cpp
  demo/audit.cpp demo/demo.cpp demo/shop.cpp)
target_include_directories(skald PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(skald PRIVATE skald_client skald_definition skald_flags skald_json skald_sqlite)
