version: 1
mask: [email]
invariants:
  - name: no-negative-total
    description: No order has a negative total.
    sql: SELECT id, total FROM orders WHERE total < 0
    severity: error
    tags: [billing]
    tolerate: 0
    timeout: 5
    mask: [note]
  - table: users
    not_null: email
  - table: users
    unique: [email]
  - table: orders
    where: total > 0
    accepted_values: {column: status, values: [paid, null]}
  - table: orders
    relationships: {column: user_id, to: users, field: id}
