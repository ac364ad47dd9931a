# From the top of the checkout: SKALD_CONFIG=examples/shop/skald.yaml scripts/stack up
orchestrator:
  sagas: [examples/shop/order.yaml, examples/shop/checkout.yaml]
worker:
  plugin: [build/plugins/orders.so, build/plugins/stock.so, build/plugins/payment.so]
  set:
    orders.database: skald-data/orders.db
    stock.database: skald-data/stock.db
    payment.database: skald-data/payment.db
