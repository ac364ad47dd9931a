add_library(skald_fleet STATIC
  anteroom.cpp gather.cpp herald.cpp host.cpp host_routing.cpp host_workers.cpp merge_lists.cpp merge_views.cpp
  permits.cpp relay.cpp roll.cpp subscribers.cpp warden.cpp)
target_link_libraries(skald_fleet PUBLIC skald_scheduler)
skald_hot(skald_fleet)
