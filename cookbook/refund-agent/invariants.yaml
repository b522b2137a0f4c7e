invariants:
  - name: no-negative-balance
    description: A merchant never pays out more than it holds.
    sql: SELECT id, balance FROM merchants WHERE balance < 0
