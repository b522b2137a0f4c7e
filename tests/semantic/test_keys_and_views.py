"""Keys that allow NULL, views, declared grains and guesses, on a catalog alone."""

import random
import sqlite3
from contextlib import closing

import pytest

from invar_core import Kernel
from invar_semantic import SemanticKernel

CATALOG = """
dialect: sqlite
data_products:
  customers:
    table: shop.customers
    grain: [id]
    keys: [[phone]]
    variables: {id: &key {role: dimension, type: integer}, phone: *key, town: *key}
  orders:
    table: orders
    grain: [id]
    references: {customer_id: customers.id}
    variables: {id: *key, customer_id: *key, day: {role: dimension, type: date}, total: &sum {role: measure}}
  lines:
    table: lines
    grain: [id]
    references: {order_id: orders.id}
    variables: {id: *key, order_id: *key, quantity: {role: measure, type: integer}}
  notes: {table: notes, variables: {order_id: *key, topic: *key}}
  stock:
    table: stock
    grain: [item, day]
    time: day
    variables:
      item: *key
      day: *key
      held: {role: measure, additive_over_time: false}
      score: {role: indicator}
      share: {role: indicator, is_guess: true}
      balance: {role: measure, additive_over_time: false, is_guess: true}
  refunds:
    table: refunds
    grain: [id]
    references: {order_id: orders.id}
    guessed: [grain, references.order_id]
    variables: {id: *key, order_id: *key, fee: *sum}
  shelf: {table: shelf, sql: SELECT * FROM stock, variables: {item: *key, day: *key, held: *sum, score: *sum}}
  report:
    table: report
    sql: |
      SELECT o.customer_id, SUM(o.total) AS spent, SUM(l.quantity) AS units, SUM(l.quantity) / COUNT(*) AS each
      FROM orders o JOIN lines l ON l.order_id = o.id GROUP BY o.customer_id
    variables: {customer_id: *key, spent: *sum, units: *sum, each: *sum}
  outer: {table: outer_report, sql: SELECT * FROM report, variables: {spent: *sum, units: *sum, each: *sum}}
  daily:
    table: daily
    sql: SELECT day, SUM(total) AS owed, MAX(total) AS peak, AVG(total) AS mean FROM orders GROUP BY day
    grain: [day]
    time: day
    variables:
      day: {role: dimension, domain: {values: ["2024-01-01"]}}
      owed: {role: measure, additive_over_time: false}
      peak: {role: indicator}
      mean: {role: indicator, policy: allow_list, allowed_aggregations: [AVG]}
  old_orders:
    table: old.orders
    sql: SELECT total FROM main.orders JOIN lines ON order_id = orders.id
    variables: {total: *sum}
  old_totals: {table: old.totals, sql: SELECT total FROM orders, variables: {total: *sum}}
  hidden: {table: hidden, sql: "", variables: {id: *key, total: *sum}}
  broken: {table: broken, sql: 'SELECT id, total FROM gone', variables: {id: *key, total: *sum}}
  loop: {table: loop, sql: SELECT total FROM loop, variables: {total: *sum}}
  over: {table: over_hidden, sql: SELECT total FROM hidden, variables: {total: *sum}}
"""
ORDERS_AND_LINES = "FROM orders o LEFT JOIN lines l ON l.order_id = o.id"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    file = tmp_path_factory.mktemp("shop") / "catalog.yaml"
    file.write_text(CATALOG)
    return SemanticKernel.from_file(file)


def blocks(report):
    return {issue.code for issue in report.issues if issue.severity == "block"}


@pytest.mark.parametrize(
    ("sql", "status", "code"),
    [
        ("SELECT SUM(o.total) FROM orders o JOIN customers c ON c.phone = o.total", "passed", None),
        ("SELECT SUM(o.total) FROM orders o JOIN customers c ON c.phone IS NOT DISTINCT FROM o.total", "failed", None),
        ("SELECT SUM(held) FROM shelf", "failed", "SEMI_ADDITIVE_TIME_ROLLUP"),
        ("SELECT day, SUM(held) FROM shelf GROUP BY day", "passed", None),
        ("SELECT AVG(score) FROM shelf", "failed", "INDICATOR_AGG_NOT_ALLOWED"),
        ("SELECT spent FROM report", "failed", "JOIN_FAN_OUT"),
        ("SELECT customer_id, units FROM report", "passed", None),
        ("SELECT each FROM outer_report", "failed", "INTEGER_DIVISION"),
        ("SELECT MAX(spent) FROM outer_report", "failed", "JOIN_FAN_OUT"),
        ("SELECT SUM(units) FROM outer_report", "passed", None),
        ("SELECT SUM(owed) FROM daily", "failed", "SEMI_ADDITIVE_TIME_ROLLUP"),
        ("SELECT SUM(peak) FROM daily", "failed", "INDICATOR_AGG_NOT_ALLOWED"),
        ("SELECT AVG(mean) FROM daily", "passed", None),
        ("SELECT owed FROM daily WHERE day = '2024-13-01'", "passed", "VALUE_OUTSIDE_DOMAIN"),
        ("SELECT SUM(total) FROM old.totals", "failed", "JOIN_FAN_OUT"),
        ("SELECT id FROM hidden", "passed", "VIEW_NOT_FOLLOWED"),
        *(
            (f"SELECT SUM(total) FROM {it}", "incomplete", "VIEW_NOT_FOLLOWED")
            for it in ("broken", "loop", "over_hidden")
        ),
        ("SELECT AVG(share) FROM stock", "passed", "INDICATOR_AGG_NOT_ALLOWED"),
        ("SELECT AVG(share), AVG(score) FROM stock", "failed", "INDICATOR_AGG_NOT_ALLOWED"),
        ("SELECT SUM(balance) FROM stock", "passed", "SEMI_ADDITIVE_TIME_ROLLUP"),
        ("SELECT SUM(o.total) FROM refunds r JOIN orders o ON o.id = r.order_id", "incomplete", "JOIN_FAN_OUT"),
        ("SELECT r.fee FROM refunds r JOIN orders o ON o.id = r.id", "passed", "JOIN_KEY_MISMATCH"),
        ("SELECT SUM(r.fee) FROM refunds r JOIN orders o ON o.id = r.order_id", "passed", "UNCONFIRMED_GUESS"),
    ],
)
def test_verdicts(kernel, sql, status, code):
    report = kernel.validate_sql(sql)
    assert report.status == status, report
    assert code is None or code in {issue.code for issue in report.issues}


def test_a_fault_in_a_view_names_it_and_has_no_corrected_query(kernel):
    issues = kernel.validate_sql("SELECT spent, each FROM report").issues
    assert [issue for issue in issues if "(in the view report)" not in issue.message] == []
    assert not [step for issue in issues for step in issue.remediations if "sql" in step.params]


@pytest.mark.parametrize("sql", ["SELECT MAX(share), COUNT(balance) FROM stock", "SELECT SUM(fee) FROM refunds"])
def test_a_guess_that_changes_nothing_is_not_mentioned(kernel, sql):
    assert not kernel.validate_sql(sql).issues


def test_a_schema_may_have_another_name_only_on_another_engine(kernel):
    [issue] = kernel.validate_sql("SELECT id FROM `acme.sales.customers`", "bigquery").issues
    assert (issue.severity, issue.message) == ("warn", "acme.sales.customers is taken to be shop.customers.")
    assert kernel.validate_sql("SELECT id FROM sales.customers").status != "passed"


GRAINS = [
    (f"SELECT o.*, l.quantity {ORDERS_AND_LINES}", "id", "failed"),
    (f"SELECT o.id, l.id AS line {ORDERS_AND_LINES}", "id, line", "passed"),
    (f"SELECT o.id, SUM(l.quantity) {ORDERS_AND_LINES} GROUP BY o.id", "ID", "passed"),
    (f"SELECT o.id, l.quantity {ORDERS_AND_LINES} GROUP BY 1, 2", "id", "failed"),
    (f"SELECT DISTINCT o.id, o.total {ORDERS_AND_LINES}", "id", "passed"),
    (f"SELECT o.id || '-' || COALESCE(l.id, '') AS k {ORDERS_AND_LINES}", "k", "passed"),
    (f"SELECT o.id || '-' || o.total AS k {ORDERS_AND_LINES}", "k", "failed"),
    ("SELECT o.id, c.town FROM orders o LEFT JOIN customers c ON c.id = o.customer_id", "id", "passed"),
    ("SELECT customer_id FROM orders", "customer_id", "failed"),
    ("SELECT id % 2 AS k FROM orders", "k", "incomplete"),
    ("SELECT phone FROM customers", "phone", "incomplete"),
    ("SELECT phone FROM customers WHERE phone IS NOT NULL", "phone", "passed"),
    ("SELECT o.id, n.topic FROM orders o JOIN notes n ON n.order_id = o.id", "id", "incomplete"),
    (f"SELECT o.id {ORDERS_AND_LINES} JOIN notes n ON n.order_id = o.id", "id", "failed"),
    ("SELECT id FROM orders UNION ALL SELECT id FROM lines", "id", "incomplete"),
    ("SELECT id FROM orders UNION SELECT order_id FROM lines", "id", "passed"),
    ("SELECT 'o' AS kind, id FROM orders UNION ALL SELECT 'l', id FROM lines", "kind, id", "passed"),
    ("SELECT 'o' AS kind, id FROM orders UNION ALL SELECT 'l', order_id FROM lines", "kind, id", "failed"),
    (
        "SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY id) AS n FROM lines) WHERE n = 1",
        "order_id",
        "passed",
    ),
]


@pytest.mark.parametrize(("sql", "grain", "status"), GRAINS)
def test_a_declared_grain_agrees_with_the_rows(kernel, sql, grain, status):
    report = kernel.validate_sql(sql, grain=grain.split(", "))
    assert (report.status, blocks(report)) == (status, {"GRAIN_BROKEN"} if status == "failed" else set()), report
    seeded, tables = random.Random(1), kernel.catalog.data_products
    with closing(sqlite3.connect(":memory:")) as connection:
        for name in ("customers", "orders", "lines", "notes"):
            connection.execute(f"CREATE TABLE {name} ({', '.join(tables[name].variables)})")
            for number in range(12):
                row = [number if it == "id" else seeded.randrange(4) for it in tables[name].variables]
                row[1] = (number if number > 1 else None) if name == "customers" else row[1]
                connection.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)
        repeats = connection.execute(f"SELECT 1 FROM ({sql}) GROUP BY {grain} HAVING count(*) > 1").fetchall()
    assert bool(repeats) == (status != "passed")


@pytest.mark.parametrize("sql", ["SELECT id AS k FROM orders GROUP BY ROLLUP (id, day)", "SELECT UUID() k FROM orders"])
def test_subtotals_and_generated_keys_leave_a_grain_unchecked(kernel, sql):
    assert kernel.validate_sql(sql, "duckdb", grain=["k"]).status == "incomplete"


def test_the_ways_to_declare_a_grain(tmp_path):
    sql = f"SELECT o.id, l.id AS line {ORDERS_AND_LINES}"
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    (tmp_path / "model.sql").write_bytes(f"\ufeff-- Invar: grain id\r\n{sql}\r\n".encode())

    def status(**arguments):
        return Kernel(tmp_path).call("query validate", arguments)["status"]

    assert status(files=["model.sql"]) == "failed"
    assert status(files=["model.sql"], grain=["id,line"]) == "passed"
    assert status(sql=sql, grain=["id", "lime"]) == "failed"
    assert status(sql=f"{sql} /* invar: grain id, line */") == "passed"
    assert status(sql=f"{sql} /* invar: grain id */") == "failed"
    assert status(sql=f"-- invar: grain\n{sql}") == "incomplete"


@pytest.mark.parametrize("quote", "'\"")
def test_a_declared_grain_is_checked_however_text_is_quoted(kernel, quote):
    sql = f"SELECT o.id {ORDERS_AND_LINES} WHERE o.day > {quote}2024-01-01{quote}"
    assert blocks(kernel.validate_sql(sql, grain=["id"])) == {"GRAIN_BROKEN"}
