add_subdirectory(definition)
add_subdirectory(saga)
add_subdirectory(scheduler)
add_subdirectory(fleet)
add_subdirectory(store)
add_subdirectory(supervisor)
add_subdirectory(api)

add_executable(skald-orchestrator definition_files.cpp main.cpp options.cpp orchestrator.cpp startup.cpp tenures.cpp)
target_link_libraries(skald-orchestrator PRIVATE skald_api skald_flags skald_http_service skald_store skald_supervisor)
skald_hot(skald-orchestrator)

# A saga makes a dozen small allocations. Sanitizers need their own allocator.
if(NOT SKALD_SANITIZE AND NOT SKALD_FUZZ)
  find_library(mimalloc mimalloc REQUIRED)
  target_link_libraries(skald-orchestrator PRIVATE ${mimalloc})
endif()
