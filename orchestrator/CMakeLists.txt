add_subdirectory(definition)
add_subdirectory(saga)
add_subdirectory(scheduler)
add_subdirectory(store)
add_subdirectory(supervisor)
add_subdirectory(api)

add_executable(skald-orchestrator definition_files.cpp main.cpp options.cpp orchestrator.cpp)
target_link_libraries(skald-orchestrator PRIVATE skald_api skald_flags skald_http_service skald_store skald_supervisor)
