skald_test(saga
  SOURCES rig.cpp transcript.cpp dispatcher_test.cpp fleet_test.cpp footprint_test.cpp formats_test.cpp roll_test.cpp
    saga_test.cpp
  LIBRARIES skald_fleet skald_memory_store skald_test_message rapidcheck)
