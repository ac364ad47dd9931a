add_library(skald_drill OBJECT
  drill.cpp engine.cpp injection.cpp judgement.cpp junit.cpp path.cpp report.cpp trial.cpp workers.cpp)
target_link_libraries(skald_drill PRIVATE skald_api skald_client skald_json skald_memory_store)
