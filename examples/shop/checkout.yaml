# An order with two ways to pay: a VIP gets an invoice, and anyone else's card is charged.
saga: checkout
deadline: 10m
steps:
  - name: create
    action: orders.create
    compensation: orders.cancel
  - name: reserve
    action: stock.reserve
    compensation: stock.release
    each: ${input.items}
    input: {order: "${steps.create.order}", sku: "${item.sku}", count: "${item.count}"}
  - name: customer
    action: payment.look_up
    read_only: true
    after: [] # Runs beside the two steps above.
  - name: invoice
    action: payment.invoice
    pivot: true
    after: [reserve, customer]
    when: ${steps.customer.vip}
    input: {order: "${steps.create.order}", customer: "${input.customer}", amount: "${steps.create.total}"}
  - name: charge
    action: payment.charge
    pivot: true
    when: ${!steps.customer.vip}
    input:
      order: ${steps.create.order}
      customer: ${input.customer}
      card: ${input.card}
      amount: ${steps.create.total}
  - name: confirm
    action: orders.confirm
    input: {order: "${steps.create.order}"}
output:
  order: ${steps.create.order}
  paid_by: "${steps.customer.vip ? 'invoice' : 'card'}"
