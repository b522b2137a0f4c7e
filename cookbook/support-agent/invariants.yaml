invariants:
  - name: refunds-within-the-price
    description: An order's refunds never add up to more than was paid.
    sql: >
      SELECT orders.id, orders.cents AS paid, SUM(refunds.cents) AS refunded
      FROM orders JOIN refunds ON refunds.order_id = orders.id
      GROUP BY orders.id, orders.cents HAVING SUM(refunds.cents) > orders.cents
  - name: status-follows-the-money
    description: An order is marked as refunded exactly when it has a refund.
    sql: SELECT id, status FROM orders WHERE (status = 'refunded') != (id IN (SELECT order_id FROM refunds))
