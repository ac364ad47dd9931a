skald_test(saga
  SOURCES rig.cpp transcript.cpp saga_test.cpp
  LIBRARIES skald_memory_store skald_test_message)
