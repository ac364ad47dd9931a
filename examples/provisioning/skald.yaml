# From the top of the checkout: SKALD_CONFIG=examples/provisioning/skald.yaml scripts/stack up
orchestrator:
  sagas: examples/provisioning/provision.yaml
worker:
  plugin: build/plugins/provisioning.so
  set:
    provisioning.database: skald-data/provisioning.db
