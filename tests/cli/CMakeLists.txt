skald_test(cli SOURCES flags_test.cpp json_test.cpp LIBRARIES skald_flags skald_json rapidcheck)
