# From the top of the checkout: SKALD_CONFIG=examples/travel/skald.yaml scripts/stack up
orchestrator:
  sagas: examples/travel/trip.yaml
worker:
  plugin: build/plugins/travel.so
  set:
    travel.database: skald-data/travel.db
