add_library(skald_saga STATIC
  answers.cpp attempts.cpp command.cpp compaction.cpp flow.cpp fold.cpp history.cpp operators.cpp records.cpp
  rollback.cpp rules.cpp saga.cpp steps_report.cpp summary.cpp)
target_link_libraries(skald_saga PUBLIC skald_definition)
skald_hot(skald_saga)
