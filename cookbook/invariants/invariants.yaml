mask: [email]
invariants:
  - name: no-negative-balance
    description: No seller's balance is below zero.
    tags: [money]
    sql: SELECT id, email, balance FROM sellers WHERE balance < 0

  - name: refunds-within-total
    description: No order is refunded more than was paid.
    tags: [money]
    sql: |
      SELECT orders.id, orders.total, sum(refunds.amount) AS refunded
      FROM orders JOIN refunds ON refunds.order_id = orders.id
      GROUP BY orders.id, orders.total
      HAVING sum(refunds.amount) > orders.total

  - table: orders
    accepted_values: {column: status, values: [paid, refunded]}

  - table: refunds
    relationships: {column: order_id, to: orders}
