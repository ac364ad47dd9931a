skald_test(store
  SOURCES shortcut_test.cpp store_test.cpp subjects.cpp
  LIBRARIES skald_memory_store skald_store)
