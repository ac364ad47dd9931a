add_library(skald_dashboard STATIC assets.cpp)
target_include_directories(skald_dashboard PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(skald_dashboard PRIVATE SKALD_DASHBOARD_FILES="${CMAKE_CURRENT_SOURCE_DIR}/src")
