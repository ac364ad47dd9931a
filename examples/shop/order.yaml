# An order across three services, each with its own database. Money is in cents.
saga: order
steps:
  - name: create
    action: orders.create
    compensation: orders.cancel
    label: Creating your order
  - name: reserve
    action: stock.reserve
    compensation: stock.release
    each: ${input.items}
    input: {order: "${steps.create.order}", sku: "${item.sku}", count: "${item.count}"}
    label: Reserving your items
  - name: pay
    action: payment.charge
    pivot: true # Once the card is charged, the order can only go forward.
    input:
      order: ${steps.create.order}
      customer: ${input.customer}
      card: ${input.card}
      amount: ${steps.create.total}
    timeout: 1s
    label: Charging your card
  - name: confirm
    action: orders.confirm
    input: {order: "${steps.create.order}"}
output: {order: "${steps.create.order}", total: "${steps.create.total}"}
