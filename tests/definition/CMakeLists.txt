skald_test(definition
  SOURCES definition_test.cpp expression_test.cpp
  LIBRARIES skald_definition skald_json rapidcheck)
