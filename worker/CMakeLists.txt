# What skald/plugin.hpp needs.
add_library(skald_plugin STATIC plugin/plugin.cpp)
target_include_directories(skald_plugin PUBLIC include)
target_compile_features(skald_plugin PUBLIC cxx_std_23)
target_link_libraries(skald_plugin PUBLIC skald_data PRIVATE skald_common)

include(plugin/plugin.cmake)
skald_plugin(noop plugins/noop.cpp)
add_subdirectory(plugins/gateway)
add_subdirectory(plugins/http)

# Loads plugins and calls their handlers, with no threads or sockets.
add_library(skald_loader STATIC loader/handlers.cpp)
target_link_libraries(skald_loader PUBLIC skald_plugin skald_declaration PRIVATE ${CMAKE_DL_LIBS})

# What skald/worker.hpp needs.
add_library(skald_worker STATIC
  dispatch/backlog.cpp dispatch/crew.cpp dispatch/dispatcher.cpp dispatch/line.cpp dispatch/link.cpp dispatch/outbox.cpp
  dispatch/shift.cpp dispatch/switchboard.cpp events/subscriber.cpp events/subscribers.cpp pool/board.cpp
  pool/lane.cpp pool/pool.cpp pool/runner.cpp worker.cpp)
target_link_libraries(skald_worker PUBLIC skald_plugin PRIVATE skald_loader skald_events)
skald_hot(skald_worker)

add_library(skald_worker_main STATIC worker_main.cpp)
target_link_libraries(skald_worker_main PUBLIC skald_worker PRIVATE skald_flags)

add_executable(skald-worker main.cpp)
target_link_libraries(skald-worker PRIVATE skald_worker_main)

add_subdirectory(barrier)
add_subdirectory(outbox)
