add_library(skald_test_message STATIC message.cpp)
target_link_libraries(skald_test_message PUBLIC skald_common PRIVATE skald_json)

skald_test(common
  SOURCES codec_test.cpp flags_test.cpp json_test.cpp process_test.cpp redis_address_test.cpp spinner_test.cpp
    text_test.cpp yaml_test.cpp
  LIBRARIES skald_flags skald_json skald_redis skald_yaml msgpackc-cxx rapidcheck)
target_compile_definitions(common_test PRIVATE MSGPACK_NO_BOOST)
