"""Evidence from the database, on every engine."""

import pytest

from databases import ENGINES, temporary_database
from invar_core import Rule
from invar_semantic import SemanticKernel
from invar_semantic.rules import evidence

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(40), tier VARCHAR(10), town VARCHAR(40),
    is_active VARCHAR(1), zip VARCHAR(5), referrer_id INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, total INTEGER);
CREATE TABLE carriers (code VARCHAR(5), name VARCHAR(20));
CREATE TABLE tariffs (carrier_code VARCHAR(5), lightest INTEGER, heaviest INTEGER);
CREATE TABLE parcels (id INTEGER PRIMARY KEY, carrier_code VARCHAR(5), weight INTEGER, bay VARCHAR(5));
CREATE TABLE banned (name VARCHAR(40));
CREATE TABLE returns (id INTEGER PRIMARY KEY, reason VARCHAR(20));
INSERT INTO customers VALUES (1, 'Smith', 'gold', 'São Paulo', 'T', '02134', NULL),
    (2, 'Jones', 'basic', 'Ayr', 'F', '10001', 1), (3, 'Brown', 'gold', 'New York', 'T', '90210', 1),
    (4, 'Evans', 'basic', 'Ely', 'T', '60601', 2);
INSERT INTO orders VALUES (1, 1, 10), (2, 1, 20), (3, 2, 20);
INSERT INTO carriers VALUES ('A', 'Air'), ('S', 'Sea');
INSERT INTO tariffs VALUES ('A', 0, 2), ('A', 3, 99), ('S', 0, 99);
INSERT INTO parcels VALUES (1, 'A', 2, '9'), (2, 'A', 3, '10'), (3, 'S', 9, '100');
INSERT INTO banned VALUES ('Nobody');
"""
RULES = {rule.name: rule for rule in vars(evidence).values() if isinstance(rule, Rule)}
COUNT = "SELECT COUNT(*) FROM customers WHERE "
TARIFFS = "FROM parcels p JOIN tariffs t ON t.carrier_code = p.carrier_code"


class Shop:
    def __init__(self, database, kernel):
        self.database, self.kernel, self.engine = database, kernel, database.engine
        self.ignores_case = self.engine in ("mysql", "mariadb")

    def issues(self, sql):
        report = self.kernel.validate_sql(sql)
        assert not [check.detail for check in report.checks if check.kind == "probe"], sql
        return [issue for issue in report.issues if issue.code in RULES]

    def found(self, sql):
        return {f"{issue.severity} {issue.code}" for issue in self.issues(sql)}

    def repaired(self, sql):
        """The rows of the corrected query, which the probes then pass."""
        repair = self.issues(sql)[0].remediations[0].params["sql"]
        assert not self.found(repair), repair
        return self.rows(repair)

    def rows(self, sql):
        return [tuple(row) for row in self.kernel.session.snapshot.query(sql, timeout=30, max_rows=99).rows]


@pytest.fixture(scope="module", params=ENGINES)
def shop(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    with temporary_database(request.param, root) as database:
        kernel = SemanticKernel.from_database(database.run(SHOP).url, root=root)
        with kernel.connected(probe_timeout=60) as connected:
            yield Shop(database, connected)


def test_each_rule_s_examples(shop):
    for code, rule in RULES.items():
        if not (shop.ignores_case and code == "LITERAL_NO_MATCH"):
            only_warns = (shop.engine, code) == ("sqlite", "SUBQUERY_HAS_SEVERAL_ROWS")
            assert shop.found(rule.bad) == {f"{'warn' if only_warns else rule.severity} {code}"}
        assert not shop.found(rule.good)


def test_what_the_engine_rejects_is_blocked_with_the_nearest_name(shop):
    for sql, hint in {
        "SELECT totl FROM orders": "total",
        "SELECT id FROM ordrs": "orders",
        "SELECT o.tier FROM orders o JOIN customers c ON c.id = o.customer_id": "tier",
        "SELECT uppr(name) FROM customers": "" if shop.ignores_case else "upper",
        "SELECT MAX(COUNT(id)) FROM orders GROUP BY customer_id": "",
        "SELECT id FROM orders WHERE (": "",
    }.items():
        [issue] = shop.issues(sql)
        assert (issue.code, issue.severity) == ("ENGINE_REJECTS", "block")
        assert hint in issue.message


def test_a_parameter_is_no_syntax_error(shop):
    mark = "$least" if shop.engine == "duckdb" else ":least"
    assert not shop.found(f"SELECT id FROM orders WHERE total > {mark}")


def test_a_near_value_is_offered_and_gives_the_right_answer(shop):
    conditions = {
        "tier = ' gold'": 2,
        "tier = 'glod'": 2,
        "tier <> 'golds'": 2,
        "tier IN ('gold', 'basik')": 4,
        "town = 'New-York'": 1,
        "is_active = 'yes'": 3,
        "name = 'Borwn'": 1,
        "tier = 'basic' OR tier = 'glod'": 4,
        "CASE tier WHEN 'glod' THEN 1 ELSE 0 END = 1": 2,
        "COALESCE(tier, '') = 'glod'": 2,
        "(tier, id) = ('glod', 1)": 1,
        "id IN (SELECT id FROM (SELECT id, tier AS class FROM customers) AS c WHERE class = 'glod')": 2,
    }
    if not shop.ignores_case:
        conditions |= {"tier = 'Gold'": 2, "town = 'Sao Paulo'": 1, "LOWER(town) = 'Ayr'": 1, "town LIKE 'sao%'": 1}
    if shop.engine in ("postgres", "duckdb"):
        conditions |= {"town LIKE '%york%'": 1, "tier = ANY(ARRAY['glod'])": 2, "tier::text = 'glod'::text": 2}
    if shop.engine == "sqlite":
        conditions |= {"is_active = 1": 3, "zip = 2134": 1, 'tier = "Gold"': 2}
    for condition, count in conditions.items():
        assert shop.found(COUNT + condition) == {"block LITERAL_NO_MATCH"}, condition
        assert shop.repaired(COUNT + condition) == [(count,)], condition


def test_a_value_of_another_kind_or_column_is_blocked(shop):
    for condition in ("referrer_id = 'Ayr'", "tier = 'Ayr'", "tier > 2"):
        assert shop.found(COUNT + condition) & {"block LITERAL_NO_MATCH", "block ENGINE_REJECTS"}, condition


def test_a_repair_runs_where_a_key_settles_the_other_columns(shop):
    keys = "c.id, c.name" if shop.engine in ("duckdb", "mariadb") else "c.id"
    order = "sum" if shop.engine == "postgres" else "1"
    sql = f"""SELECT c.id, c.name, SUM(o.total), MAX(r.zip) FROM customers c
        JOIN orders o ON o.customer_id = c.id JOIN customers r ON r.referrer_id = c.id
        GROUP BY {keys} ORDER BY {order}"""
    repair = shop.kernel.validate_sql(sql).issues[0].remediations[0].params["sql"]
    assert sorted(row[:3] for row in shop.rows(repair)) == [(1, "Smith", 30), (2, "Jones", 20)]


def test_a_subquery_with_several_rows_is_matched_by_in(shop):
    assert shop.repaired(COUNT + "id = (SELECT customer_id FROM orders)") == [(2,)]


def test_a_null_in_the_list_is_found_however_the_test_is_negated(shop):
    sql = COUNT + "NOT (id IN (SELECT referrer_id FROM customers) OR id = 4)"
    assert shop.found(sql) == {"block NOT_IN_FINDS_NULL"}
    assert shop.repaired(sql) == [(1,)]


def test_a_slip_among_names_only_warns(shop):
    for condition in ("name = 'Smyth'", "town LIKE 'York'", "name LIKE '%Smyth%'", "town = 'NY'"):
        assert shop.found(COUNT + condition) == {"warn LITERAL_NO_MATCH"}, condition


def test_an_empty_answer_alone_is_no_fault(shop):
    for sql in (
        COUNT + "tier = 'platinum'",
        COUNT + "tier = 'gold' AND town = 'Ayr'",
        COUNT + "zip = '10002'",
        COUNT + "COALESCE(tier, 'glod') = 'glod'",
        COUNT + "id = (SELECT customer_id FROM orders WHERE total = 10)",
        COUNT + "id = 99 OR id = '98'",
        COUNT + "tier IN ('gold', 'Gold')",
        COUNT + "town LIKE '%burgh'",
        "SELECT COUNT(*) FROM returns WHERE reason = 'Broken'",
        "SELECT COUNT(*) FROM returns r JOIN orders o ON o.id = r.id",
        "SELECT 1 FROM (SELECT tier FROM customers UNION ALL SELECT 'Gold') AS c WHERE tier = 'Gold'",
    ):
        assert not shop.found(sql), sql


def test_a_join_without_matches_warns_where_the_columns_belong_together(shop):
    assert shop.found("SELECT c.id FROM customers c JOIN banned USING (name)") == {"warn JOIN_NO_MATCH"}
    assert shop.found("SELECT id FROM parcels WHERE carrier_code IN (SELECT name FROM carriers)") == {
        "block JOIN_NO_MATCH"
    }


def test_text_is_joined_to_numbers_as_the_engine_does_it(shop):
    assert "block JOIN_NO_MATCH" not in shop.found("SELECT o.id FROM orders o JOIN parcels p ON p.bay = o.total")


def test_a_join_is_blocked_only_where_it_really_repeats_what_is_added_up(shop):
    for sql in (
        f"SELECT p.carrier_code, SUM(p.weight) {TARIFFS} GROUP BY 1",
        "SELECT SUM(weight) FROM parcels JOIN tariffs USING (carrier_code)",
        "WITH p AS (SELECT * FROM parcels) SELECT SUM(weight) FROM p, tariffs t WHERE t.carrier_code = p.carrier_code",
    ):
        assert shop.found(sql) == {"block JOIN_MULTIPLIES_ROWS"}, sql
    assert shop.found(f"SELECT COUNT(*) {TARIFFS}") == {"warn JOIN_MULTIPLIES_ROWS"}
    for sql in (
        f"SELECT SUM(p.weight) {TARIFFS} AND p.weight BETWEEN t.lightest AND t.heaviest",
        f"SELECT SUM(p.weight) {TARIFFS} WHERE t.lightest = 0",
        f"SELECT t.lightest, SUM(p.weight) {TARIFFS} GROUP BY t.lightest",
        f"SELECT p.carrier_code, AVG(p.weight) {TARIFFS} GROUP BY p.carrier_code",
        f"SELECT MAX(p.weight), COUNT(DISTINCT p.id) {TARIFFS}",
        "SELECT SUM(p.weight) FROM parcels p JOIN carriers c ON c.code = p.carrier_code",
    ):
        assert not shop.found(sql), sql


def test_a_key_that_the_catalog_claims_is_checked(shop, tmp_path):
    (tmp_path / "catalog.yaml").write_text("""
version: 1
data_products:
  parcels: {table: parcels, grain: [id], variables: {id: {role: dimension}, carrier_code: {role: dimension}}}
  tariffs: {table: tariffs, grain: [carrier_code], variables: {carrier_code: {role: dimension}}}
""")
    sql = f"SELECT COUNT(*) {TARIFFS}"
    assert SemanticKernel.from_file(tmp_path / "catalog.yaml").validate_sql(sql).status == "passed"
    report = SemanticKernel.from_file(tmp_path / "catalog.yaml", database=shop.database.url).validate_sql(sql)
    assert report.status == "failed"
    assert "which the catalog calls a key" in report.issues[0].message


def test_a_null_under_not_in(shop):
    for condition in (
        "id NOT IN (SELECT referrer_id FROM customers)",
        "NOT (id IN (SELECT referrer_id FROM customers WHERE id = 1 OR id > 1))",
        *(["id <> ALL (SELECT referrer_id FROM customers)"] if shop.engine != "sqlite" else []),
    ):
        assert shop.found(COUNT + condition) == {"block NOT_IN_FINDS_NULL"}, condition
        assert shop.repaired(COUNT + condition) == [(2,)]
    within = "WITH r AS (SELECT referrer_id FROM customers) " + COUNT + "id NOT IN (SELECT referrer_id FROM r)"
    assert shop.found(within) == {"block NOT_IN_FINDS_NULL"}
    assert not shop.found(COUNT + "id NOT IN (SELECT referrer_id FROM customers WHERE id > 1)")
    assert not shop.found(COUNT + "id NOT IN (SELECT customer_id FROM orders WHERE total > referrer_id)")


def test_a_tie_counts_only_where_it_changes_the_answer(shop):
    for sql in (
        "SELECT * FROM orders ORDER BY total DESC LIMIT 1",
        "SELECT id FROM orders ORDER BY total LIMIT 1 OFFSET 2",
        "SELECT tier, COUNT(*) AS n FROM customers GROUP BY tier ORDER BY n DESC LIMIT 1",
        "SELECT name FROM customers WHERE id = (SELECT customer_id FROM orders ORDER BY total DESC LIMIT 1)",
        "SELECT id, total FROM orders UNION ALL SELECT id, weight FROM parcels ORDER BY 2 DESC LIMIT 1",
    ):
        assert shop.found(sql) == {"warn LIMIT_CUTS_TIE"}, sql
    for sql in (
        "SELECT total FROM orders ORDER BY total DESC LIMIT 1",
        "SELECT total * 2 FROM orders ORDER BY total DESC LIMIT 1",
        "SELECT id FROM orders ORDER BY total DESC LIMIT 2",
        "SELECT id FROM orders ORDER BY total LIMIT 1",
        "SELECT id FROM orders ORDER BY total LIMIT 9",
    ):
        assert not shop.found(sql), sql


def test_numbers_kept_as_text(shop):
    for sql, rows in {
        "SELECT MIN(bay) FROM parcels": [(9,)],
        "SELECT id FROM parcels ORDER BY bay DESC LIMIT 1": [(3,)],
        "SELECT bay AS b FROM parcels ORDER BY b LIMIT 1": [("9",)],
        "SELECT id FROM parcels WHERE bay > '50'": [(3,)],
        "SELECT id FROM parcels WHERE bay BETWEEN '10' AND '20'": [(2,)],
        **({"SELECT id FROM parcels WHERE bay > 50": [(3,)]} if shop.engine == "sqlite" else {}),
    }.items():
        assert shop.found(sql) == {"block NUMBERS_AS_TEXT"}, sql
        assert shop.repaired(sql) == rows, sql
    for sql in ("SELECT id FROM parcels ORDER BY bay", "SELECT MAX(bay) FROM parcels WHERE id > 1"):
        assert shop.found(sql) == {"warn NUMBERS_AS_TEXT"}, sql
    for sql in ("SELECT MAX(zip), MIN(name) FROM customers", "SELECT id FROM parcels WHERE bay >= '1'"):
        assert not shop.found(sql), sql
