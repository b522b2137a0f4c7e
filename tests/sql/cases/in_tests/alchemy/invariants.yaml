invariants:
  - name: no-negative-balance
    sql: SELECT id, balance FROM wallet WHERE balance < 0
