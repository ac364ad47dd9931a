skald_test(drill
  SOURCES drill_test.cpp
  RUNS skald skald-worker skald_examples node_package)

# The shop's own sources, linked to a Barrier that guards nothing.
add_library(no_barrier OBJECT no_barrier.cpp)
target_link_libraries(no_barrier PRIVATE skald_barrier)
foreach(name orders stock payment)
  skald_plugin(unguarded_${name} ${PROJECT_SOURCE_DIR}/examples/shop/${name}.cpp LIBRARIES no_barrier skald_sqlite)
endforeach()
skald_plugin(faulty faulty.cpp)

foreach(name unguarded_orders unguarded_stock unguarded_payment faulty)
  target_compile_options(${name}_plugin PRIVATE -O0)
  set_target_properties(${name}_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
  add_dependencies(drill_test ${name}_plugin)
endforeach()
