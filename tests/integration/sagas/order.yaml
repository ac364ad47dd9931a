saga: order
steps:
  - {name: reserve, action: stock.reserve, compensation: stock.release, retry: {backoff: 10ms}}
  - {name: pay, action: payment.charge, pivot: true}
