add_library(skald_definition STATIC
  definition.cpp expression.cpp fields.cpp graph.cpp index.cpp node.cpp operators.cpp parser.cpp scanner.cpp step.cpp
  template.cpp)
target_link_libraries(skald_definition PUBLIC skald_yaml)
