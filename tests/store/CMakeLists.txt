skald_test(store
  SOURCES store_test.cpp subjects.cpp
  LIBRARIES skald_memory_store skald_store)
