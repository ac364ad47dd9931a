pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
add_library(skald_telemetry STATIC metrics.cpp spans.cpp)
target_link_libraries(skald_telemetry PUBLIC skald_common PRIVATE PkgConfig::prometheus PkgConfig::sodium)
