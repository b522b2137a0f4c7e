"""A draft takes what each engine's schema says, and the gate acts on it."""

import pytest

from databases import ENGINES, temporary_database
from invar_core import Kernel
from invar_semantic import SemanticKernel

TABLES = """
CREATE TABLE customers (
    id INT PRIMARY KEY CHECK (id > 0), email VARCHAR(40) NOT NULL UNIQUE, phone VARCHAR(20), nick VARCHAR(20),
    tier VARCHAR(9) CHECK (tier IN ('gold', 'it''s', 'café')), mood {enum}, referrer INT,
    stars INT CHECK (stars IS NULL OR stars BETWEEN -1 AND 5), credit DECIMAL(8, 2) CHECK (credit > 0.5),
    CHECK (stars < credit OR tier = 'gold'), FOREIGN KEY (referrer) REFERENCES customers (id)
);
CREATE UNIQUE INDEX by_phone ON customers (phone);
CREATE TABLE people (email VARCHAR(40) PRIMARY KEY);
CREATE TABLE depots (id INT PRIMARY KEY, region INT NOT NULL, code INT NOT NULL, area INT, UNIQUE (region, code));
CREATE TABLE orders (
    id INT PRIMARY KEY, buyer VARCHAR(40), zone INT, depot INT, total INT,
    FOREIGN KEY (buyer) REFERENCES customers (email), FOREIGN KEY (buyer) REFERENCES people (email),
    FOREIGN KEY (zone, depot) REFERENCES depots (region, code)
);
CREATE TABLE items (id INT PRIMARY KEY, order_id INT, quantity INT, FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE VIEW sold AS SELECT o.id, o.buyer, o.total, i.quantity FROM orders o JOIN items i ON i.order_id = o.id;
CREATE VIEW tiers (level, paid, units) AS
    SELECT c.tier, s.total, s.quantity FROM sold s LEFT JOIN customers c ON c.email = s.buyer WHERE s.quantity > 0;
CREATE VIEW baskets AS SELECT order_id, SUM(quantity) AS quantity, COUNT(*) FROM items GROUP BY order_id;
INSERT INTO customers (id, email, tier, mood) VALUES (1, 'a', 'café', 'sad'), (2, 'b', 'it''s', 'ok');
"""
ENUM = "CREATE TYPE feeling AS ENUM ('sad', 'ok');"
COMMENTS = "COMMENT ON TABLE depots IS 'Où'; COMMENT ON COLUMN depots.area IS 'In m²';"
EXPRESSION = "CREATE UNIQUE INDEX by_nick ON customers (stars, (lower(nick)));"
PARTIAL = "CREATE UNIQUE INDEX by_gold ON customers (nick) WHERE tier = 'gold';"
MYSQL = TABLES.format(enum="ENUM('sad', 'ok')") + "ALTER TABLE depots COMMENT 'Où', MODIFY area INT COMMENT 'In m²';"
SCHEMAS = {
    "sqlite": TABLES.format(enum="TEXT CHECK (mood = 'sad' OR mood = 'ok')")
    .replace("depots (id", "depots ( -- Où\nid")
    .replace("area INT,", "area INT, -- In m²\n")
    + EXPRESSION
    + PARTIAL,
    "postgres": ENUM
    + "CREATE DOMAIN temper AS feeling CHECK (VALUE IS NOT NULL);"
    + TABLES.format(enum="temper")
    + COMMENTS
    + EXPRESSION
    + PARTIAL
    + "ALTER TABLE depots ADD CHECK (area > 5) NOT VALID;",
    "duckdb": ENUM
    + TABLES.format(enum="feeling").replace("CREATE TABLE orders", COMMENTS + EXPRESSION + "CREATE TABLE orders"),
    "mariadb": MYSQL,
    "mysql": MYSQL + EXPRESSION + "ALTER TABLE depots ADD CHECK (area > 5) NOT ENFORCED;",
}
VERDICTS = {
    "SELECT c.tier, SUM(o.total) FROM orders o JOIN customers c ON c.email = o.buyer GROUP BY c.tier": set(),
    "SELECT SUM(o.total) FROM orders o JOIN people p ON p.email = o.buyer": set(),
    "SELECT SUM(o.total) FROM orders o JOIN depots d ON d.region = o.zone AND d.code = o.depot": set(),
    "SELECT c.email, r.email FROM customers c JOIN customers r ON r.id = c.referrer": set(),
    "SELECT COUNT(*) FROM customers WHERE tier = 'glod'": {"VALUE_OUTSIDE_DOMAIN"},
    "SELECT COUNT(*) FROM customers WHERE mood = 'happy'": {"VALUE_OUTSIDE_DOMAIN"},
    "SELECT SUM(total) FROM sold": {"JOIN_FAN_OUT"},
    "SELECT SUM(quantity) FROM sold": set(),
    "SELECT level, SUM(paid) FROM tiers GROUP BY level": {"JOIN_FAN_OUT"},
    "SELECT SUM(units) FROM tiers WHERE level = 'glod'": {"VALUE_OUTSIDE_DOMAIN"},
    "SELECT SUM(o.total), SUM(b.quantity) FROM orders o JOIN baskets b ON b.order_id = o.id": set(),
}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_draft_takes_the_whole_schema(engine, tmp_path):
    with temporary_database(engine, tmp_path) as database:
        url, host = database.run(SCHEMAS[engine]).url, Kernel(tmp_path)
        host.call("query catalog init", {"database": url})
        checked = host.call("query catalog check", {"database": url})
    assert {check["outcome"] for check in checked["checks"]} == {"held"}, checked["checks"]
    assert {issue["code"] for issue in checked["issues"]} == {"UNCONFIRMED_GUESS"}

    kernel = SemanticKernel.from_file(tmp_path / "catalog.yaml")
    customers, depots, orders = (kernel.catalog.data_products[name] for name in ("customers", "depots", "orders"))
    assert set(customers.keys) == {("email",), ("phone",)}
    assert set(orders.targets("buyer")) == {"customers.email", "people.email"}
    assert (("zone", "depot"), ("region", "code")) in [(link.columns, link.to) for link in orders.links]
    assert (depots.description, depots.variables["area"].description) == ("Où", "In m²")
    assert not depots.variables["area"].domain
    variables = kernel.get_context_slice("customers", ["variables"])["variables"]
    assert (variables["email"]["nullable"], variables["phone"]["nullable"]) == (False, True)
    assert {name: variable["domain"] for name, variable in variables.items() if "domain" in variable} == {
        "tier": {"values": ["gold", "it's", "café"]},
        "mood": {"values": ["sad", "ok"]},
        "stars": {"min": -1, "max": 5},
        "credit": {"min": 0.5},
    }
    for sql, expected in VERDICTS.items():
        report = kernel.validate_sql(sql)
        assert report.status != "incomplete", (sql, report.checks)
        assert {issue.code for issue in report.issues} - {"UNCONFIRMED_GUESS"} == expected, sql


def test_the_new_claims_are_checked(tmp_path):
    (tmp_path / "catalog.yaml").write_text("""
data_products:
  t:
    table: t
    keys: [[a], [b]]
    foreign_keys: [{columns: [a, b], product: t, to: [b, a]}, {columns: [b], product: v, to: [b]}]
    variables: {a: {role: dimension, nullable: false}, b: {role: dimension, nullable: false}}
  v: {table: v, sql: SELECT DISTINCT b FROM t, variables: {b: {role: dimension}}}
""")
    with temporary_database("sqlite", tmp_path) as database:
        database.run("""CREATE TABLE t (a, b); INSERT INTO t VALUES (NULL, 1), (NULL, 2), (3, 2);
                        CREATE VIEW v AS SELECT b FROM t""")
        report = Kernel(tmp_path).call("query catalog check", {"database": database.url})
    outcomes = {check["subject"]: check["outcome"] for check in report["checks"] if check["kind"] == "invariant"}
    assert outcomes == {
        **dict.fromkeys(("t.a.key", "t.b.nullable", "t.b.reference.v"), "held"),
        **dict.fromkeys(("t.b.key", "t.a.nullable", "t.a+b.reference.t"), "violated"),
    }
    assert "VIEW_DIFFERS" in {issue["code"] for issue in report["issues"]}


def test_only_a_check_that_bounds_one_column_gives_a_domain(tmp_path):
    with temporary_database("sqlite", tmp_path) as database:
        database.run("""CREATE TABLE t (
            a TEXT CHECK (a IN ("x", "y")),
            "check" INT CHECK ("check" > 0 AND 10 > "check"), c TEXT CHECK (c IN (1, 2)),
            d INT CHECK (NOT d IN (1, 2)), e TEXT CHECK (lower(e) IN ('a')), f TEXT COLLATE NOCASE CHECK (f IN ('a')),
            g REAL CHECK (CAST(g AS INT) IN (1)), h TEXT CHECK (h IN ('a', NULL)), i INT CHECK (i = 1 OR d = 1),
            j INT CHECK (j NOT BETWEEN 1 AND 3), k TEXT CHECK (k IN ('a', "e")))""")
        variables = SemanticKernel.from_database(database.url, root=tmp_path).get_context_slice("t", ["variables"])
    assert {name: it["domain"] for name, it in variables["variables"].items() if "domain" in it} == {
        "a": {"values": ["x", "y"]},
        "check": {"min": 1, "max": 9},
        "c": {"values": ["1", "2"]},
    }


def test_a_draft_keeps_no_secret_of_a_view(tmp_path):
    with temporary_database("sqlite", tmp_path) as database:
        database.run("CREATE VIEW v AS SELECT 'host=db password=swordfish77' AS link")
        Kernel(tmp_path).call("query catalog init", {"database": database.url})
    assert "host=db password=***'" in (tmp_path / "catalog.yaml").read_text()
