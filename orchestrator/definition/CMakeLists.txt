pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

add_library(skald_definition STATIC
  definition.cpp expression.cpp fault.cpp fields.cpp graph.cpp index.cpp literal.cpp node.cpp operators.cpp parser.cpp
  scanner.cpp step.cpp template.cpp yaml.cpp yaml_events.cpp)
target_link_libraries(skald_definition PUBLIC skald_common PRIVATE PkgConfig::yaml)
