# Each invariant selects the rows that should not exist.
invariants:
  - name: refunds-within-total
    description: An order never pays back more than it cost.
    sql: |
      SELECT orders.id AS order_id, total_cents, SUM(cents) AS refunded_cents
      FROM orders JOIN refunds ON refunds.order_id = orders.id
      GROUP BY orders.id, total_cents
      HAVING SUM(cents) > total_cents

  - name: orders-have-lines
    description: No order is empty.
    sql: SELECT id FROM orders WHERE NOT EXISTS (SELECT 1 FROM order_lines WHERE order_id = orders.id)

  - name: refunds-were-ordered
    description: Only what was bought is refunded.
    table: refunds
    relationships: {column: [order_id, item], to: order_lines, field: [order_id, item]}
