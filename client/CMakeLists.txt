add_library(skald_client STATIC client.cpp exchange.cpp failover.cpp replies.cpp starts.cpp subscription.cpp)
target_include_directories(skald_client PUBLIC include)
target_link_libraries(skald_client PUBLIC skald_common skald_data)
