invariants:
  - name: no-negative-balance
    sql: SELECT id, balance FROM wallet WHERE balance < 0
  - name: not-too-rich
    severity: warn
    sql: SELECT id FROM wallet WHERE balance > 1000
  - name: few-empty
    tolerate: 1
    sql: SELECT id FROM wallet WHERE balance = 0
  - name: few-owed
    fail_if: "> 100"
    measure: sum(amount)
    sql: SELECT amount FROM loan
  - name: some-staff
    fail_if: "< 1"
    sql: SELECT id FROM staff
