mask: [email]
invariants:
  - name: no-negative-balance
    sql: SELECT id, email, balance FROM shop_wallet WHERE balance < 0
  - table: shop_entry
    not_null: [text]
