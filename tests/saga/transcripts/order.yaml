saga: order
steps:
  - {name: reserve, action: stock.reserve, compensation: stock.release}
  - {name: pay, action: payment.charge, pivot: true}
  - {name: ship, action: parcel.send}
