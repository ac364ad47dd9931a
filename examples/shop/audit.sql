-- What must hold across the shop's databases once every saga has ended, and how often each claim is breached.
-- `skald demo` runs it on orders.db, with stock.db, payment.db and its own record of the sagas attached.
WITH
  sold AS (SELECT * FROM orders WHERE state = 'confirmed'),
  ordered AS (SELECT order_id, sku, sum(count) FROM lines JOIN sold ON id = order_id GROUP BY 1, 2),
  reserved AS (SELECT order_id, sku, sum(count) FROM reservations GROUP BY 1, 2),
  due AS (SELECT id, customer, total, 1 FROM sold),
  charged AS (SELECT order_id, customer, sum(cents), count(*) FROM charges GROUP BY 1, 2),
  completed AS (SELECT id, 1 FROM sagas WHERE state = 'completed'),
  confirmed AS (SELECT saga, count(*) FROM sold GROUP BY 1)

SELECT 'every saga has ended, and no order is left open' AS claim,
  (SELECT count(*) FROM sagas WHERE state NOT IN ('completed', 'compensated')) +
  (SELECT count(*) FROM orders WHERE state = 'open') AS breaches

UNION ALL SELECT 'each completed saga has one confirmed order, and no other has any',
  (SELECT count(*) FROM (SELECT * FROM completed EXCEPT SELECT * FROM confirmed)) +
  (SELECT count(*) FROM (SELECT * FROM confirmed EXCEPT SELECT * FROM completed))

UNION ALL SELECT 'exactly the goods of confirmed orders are reserved',
  (SELECT count(*) FROM (SELECT * FROM ordered EXCEPT SELECT * FROM reserved)) +
  (SELECT count(*) FROM (SELECT * FROM reserved EXCEPT SELECT * FROM ordered))

UNION ALL SELECT 'every unit delivered is on the shelf or reserved',
  (SELECT count(*) FROM products WHERE on_shelf < 0 OR
     delivered != on_shelf + (SELECT total(count) FROM reservations WHERE sku = products.sku))

UNION ALL SELECT 'each confirmed order is charged once, to the cent, and no other is',
  (SELECT count(*) FROM (SELECT * FROM due EXCEPT SELECT * FROM charged)) +
  (SELECT count(*) FROM (SELECT * FROM charged EXCEPT SELECT * FROM due))

UNION ALL SELECT 'customers owe the sum of their charges, within their credit limit',
  (SELECT count(*) FROM customers WHERE owed > credit_limit OR
     owed != (SELECT total(cents) FROM charges WHERE customer = customers.name))
