"""Where several rules see one fault, the report has it once, with a repair that mends it."""

import pytest

from databases import temporary_database
from invar_semantic import SemanticKernel
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, tier TEXT CHECK (tier IN ('gold', 'basic')),
    referrer_id INTEGER REFERENCES customers, note TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, total INTEGER,
    placed DATE, shipped DATE);
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, quantity INTEGER, price REAL);
CREATE TABLE makers (maker_id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE parts (part_id INTEGER PRIMARY KEY, maker_id INTEGER REFERENCES makers, name TEXT);
CREATE VIEW order_lines AS SELECT o.id, o.total FROM orders o JOIN lines l ON l.order_id = o.id;
INSERT INTO customers (id, name, tier, referrer_id)
    VALUES (1, 'Ann', 'gold', NULL), (2, 'Bo', 'basic', 1), (3, 'Cy', 'gold', 1);
INSERT INTO orders (id, customer_id, total) VALUES (1, 1, 10), (2, 1, 20), (3, 2, 40);
INSERT INTO lines VALUES (1, 1, 1, 4), (2, 1, 2, 3), (3, 2, 4, 5), (4, 3, 1, 40);
INSERT INTO makers VALUES (1, 'Acme');
INSERT INTO parts VALUES (1, 1, 'bolt');
"""
BY_TIER = "SELECT c.tier, SUM(o.total) FROM {} GROUP BY c.tier"
TIERS = BY_TIER.format("customers c JOIN orders o ON o.customer_id = c.id")
LINES = "orders o JOIN lines l ON l.order_id = o.id"
# As an earlier release drafted a view: a table, whose `id` is guessed to be its key.
STORED = """
version: 1
data_products:
  orders: {table: orders, grain: [id], variables: {id: {role: dimension}, total: {role: measure}}}
  lines: {table: lines, grain: [id], variables: {id: {role: dimension}, order_id: {role: dimension}}}
  order_lines:
    table: order_lines
    grain: [id]
    variables: {id: {role: dimension}, total: {role: measure}}
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    with (
        temporary_database("sqlite", root) as database,
        SemanticKernel.from_database(database.run(SHOP).url, root=root).connected() as kernel,
    ):
        yield kernel


def found(kernel, sql):
    return [f"{issue.severity} {issue.code}" for issue in kernel.validate_sql(sql).issues]


def rows(kernel, sql):
    return sorted(map(tuple, kernel.session.snapshot.query(sql, timeout=30, max_rows=99).rows))


@pytest.mark.parametrize(
    ("sql", "verdict", "meant"),
    [
        (BY_TIER.format("customers c, orders o"), "block MISSING_JOIN_CONDITION", [TIERS]),
        (BY_TIER.format("customers c JOIN orders o ON TRUE"), "block MISSING_JOIN_CONDITION", [TIERS]),
        (BY_TIER.format("customers c JOIN orders o ON c.name = o.customer_id"), "block JOIN_KEY_MISMATCH", [TIERS]),
        (f"SELECT SUM(o.total) * 1.0 / SUM(l.quantity) FROM {LINES}", "block UNSAFE_ONE_TO_MANY_JOIN", ["SELECT 8.75"]),
        ("SELECT COUNT(*) FROM customers WHERE tier = 'Gold'", "block LITERAL_NO_MATCH", ["SELECT 2"]),
        (
            "SELECT COUNT(*) FROM customers WHERE id NOT IN (SELECT referrer_id FROM customers)",
            "block NOT_IN_FINDS_NULL",
            ["SELECT 2"],
        ),
        ("SELECT id FROM customers WHERE referrer_id = 1 AND note = 'NULL'", "block LITERAL_NO_MATCH", []),
        ("SELECT totl FROM orders", "block ENGINE_REJECTS", []),
        ("SELECT 1 FROM ordrs", "block ENGINE_REJECTS", []),
        (f"SELECT id FROM {LINES}", "block ENGINE_REJECTS", []),
        ("SELECT COUNT(id, total) FROM orders", "block ENGINE_REJECTS", []),
        ("SELECT DISTINCT tier FROM customers ORDER BY name", "warn BARE_COLUMN", []),
        ("SELECT id FROM orders WHERE placed LIKE '%/2024'", "warn DATE_COMPARED_AS_TEXT", []),
        (
            "SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE total > 30)",
            "warn MISSING_JOIN_CONDITION",
            ["SELECT 1 UNION SELECT 3"],
        ),
        (
            "SELECT a.id, b.id FROM customers a JOIN customers b ON a.id = b.id",
            "warn JOIN_KEY_MISMATCH",
            ["VALUES (2, 1), (3, 1)", "VALUES (1, 2), (1, 3)"],
        ),
    ],
)
def test_a_fault_is_one_issue_whose_repairs_give_what_was_meant(shop, sql, verdict, meant):
    assert found(shop, sql) == [verdict]
    repairs = [step.params["sql"] for step in shop.validate_sql(sql).issues[0].remediations if "sql" in step.params]
    assert [rows(shop, repair) for repair in repairs] == [rows(shop, query) for query in meant]
    assert not any(found(shop, repair) for repair in repairs)


def test_a_natural_join_on_more_than_the_key_is_disclosed(shop):
    issues = shop.validate_sql("SELECT part_id FROM parts NATURAL JOIN makers").issues
    [issue] = [issue for issue in issues if issue.code == "JOIN_KEY_MISMATCH"]
    assert rows(shop, issue.remediations[0].params["sql"]) == [(1,)]


def test_the_engine_s_message_comes_with_what_to_write(shop):
    [issue] = shop.validate_sql("SELECT YEAR(placed) FROM orders").issues
    assert "no such function" in issue.message and "strftime" in issue.remediations[0].description


def test_a_repair_leaves_sqlite_s_casts_and_commas_as_they_are(shop):
    sql = "SELECT typeof(CAST(total AS NUMERIC)) FROM orders, customers c WHERE c.id = customer_id AND tier = 'Basic'"
    repair = shop.validate_sql(sql).issues[0].remediations[0].params["sql"]
    assert rows(shop, repair) == [("integer",)] and "CROSS" not in repair


def test_two_faults_stay_two_issues(shop):
    sql = f"SELECT SUM(o.total) FROM {LINES} UNION ALL SELECT p.part_id FROM parts p, makers m"
    assert sorted(found(shop, sql)) == ["block JOIN_FAN_OUT", "block MISSING_JOIN_CONDITION"]


def test_no_repair_keeps_a_join_that_has_no_condition(shop):
    issues = shop.validate_sql("SELECT p.name, SUM(o.total) FROM orders o, parts p GROUP BY p.name").issues
    assert {issue.code for issue in issues} == {"CHASM_TRAP", "MISSING_JOIN_CONDITION"}
    assert not any("sql" in step.params for issue in issues for step in issue.remediations)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(price * quantity) FROM lines",
        "SELECT strftime('%Y', placed), SUM(total) FROM orders GROUP BY 1",
        "SELECT id FROM orders WHERE placed LIKE '2024-%' OR placed LIKE '%-12-24'",
        "SELECT DISTINCT id, tier FROM customers ORDER BY name",
        "SELECT id FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)",
        "SELECT id FROM customers WHERE EXISTS (SELECT 1 FROM parts)",
        "SELECT a.id FROM orders a JOIN orders b ON a.id = b.id",
    ],
)
def test_a_right_query_has_no_issue(shop, sql):
    assert found(shop, sql) == []


@pytest.mark.parametrize(
    ("dialect", "sql", "is_blocked"),
    [
        ("postgres", "SELECT DISTINCT tier FROM customers ORDER BY name", True),
        ("postgres", "SELECT DISTINCT c.tier AS kind FROM customers c ORDER BY c.tier", False),
        ("postgres", "SELECT DISTINCT ON (tier) id FROM customers ORDER BY tier, name", False),
        ("postgres", "SELECT COUNT(DISTINCT tier, name) FROM customers", True),
        ("postgres", "SELECT COUNT(DISTINCT (tier, name)) FROM customers", False),
        ("mysql", "SELECT COUNT(DISTINCT tier, name) FROM customers", False),
        ("mysql", "SELECT COUNT(tier, name) FROM customers", True),
        ("snowflake", "SELECT COUNT(tier, name) FROM customers", False),
    ],
)
def test_what_only_some_engines_reject(shop, dialect, sql, is_blocked):
    assert Gate(shop.catalog, built_in_rules()).check(sql, dialect).is_blocked == is_blocked


@pytest.mark.parametrize(("mark", "is_blocked"), [("    is_guess: true\n", True), ("", False)])
def test_the_database_defines_a_view_unless_the_catalog_vouches_for_it(shop, tmp_path, mark, is_blocked):
    (tmp_path / "catalog.yaml").write_text(STORED + mark)
    kernel = SemanticKernel.from_file(tmp_path / "catalog.yaml", database=shop.backend)
    assert ("block JOIN_FAN_OUT" in found(kernel, "SELECT SUM(total) FROM order_lines")) == is_blocked
    assert not kernel.validate_sql("SELECT MAX(total) FROM order_lines").is_blocked
