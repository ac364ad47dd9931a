skald_test(definition
  SOURCES cost_test.cpp definition_test.cpp expression_test.cpp graph_test.cpp
  LIBRARIES skald_definition skald_json rapidcheck)
