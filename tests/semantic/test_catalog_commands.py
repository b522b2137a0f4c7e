import json
import sqlite3
from contextlib import closing

from invar_dev import TemporaryProject

CATALOG = """data_products:
  t:
    table: t
    grain: [id]
    levels: {column: level, order: [state], keys: {state: [state]}}
    variables:
      id: {role: dimension}
      level: {role: dimension}
      state: {role: dimension, domain: {values: [WI, "O'x"]}}
      a: {role: measure}
      rate: {role: indicator, numerator: a, denominator: id}
"""


def test_all_mistakes_are_listed_with_their_lines():
    text = CATALOG.replace("[id]", "[idd]").replace("measure", "mesure") + "      id: {role: dimension}\n"
    with TemporaryProject({"catalog.yaml": text}) as project:
        issues = project.invar("query", "catalog", "check", "--json").report.issues
    found = [(issue.code, issue.location.line) for issue in issues]
    assert found == [("UNKNOWN_REFERENCE", 4), ("SCHEMA_ERROR", 10), ("DUPLICATE_NAME", 12)]


def test_claims_are_checked_and_a_draft_holds():
    with TemporaryProject({"catalog.yaml": CATALOG}) as project:
        with closing(sqlite3.connect(project.root / "d.db")) as connection:
            connection.executescript(
                "CREATE TABLE t(id int PRIMARY KEY, level text, state text, a int, rate real);"
                "CREATE TABLE u(id int PRIMARY KEY, parent int REFERENCES t(id));"
                "INSERT INTO t VALUES (3,'state','WI',1,0.3), (4,'state','WI',1,0.4), (5,'state','WN',1,0.2);"
            )

        def run(*words):
            return project.invar("query", "catalog", *words, "--database", f"sqlite:///{project.root}/d.db", "--json")

        broken = {check.subject for check in run("check").report.checks if check.outcome != "held"}
        assert broken == {"t.grain.state", "t.state.domain", "t.rate.parts"}
        assert run("init").exit_code == 2
        assert (project.root / "catalog.yaml").read_text() == CATALOG
        assert run("init", "--catalog", "new.yaml").json["guesses"] == 2
        assert run("check", "--catalog", "new.yaml").exit_code == 0


def test_a_catalog_imported_from_dbt_catches_a_fan_out():
    def model(name, **types):
        columns = {column: {"name": column, "data_type": kind} for column, kind in types.items()}
        return {"resource_type": "model", "name": name, "columns": columns}

    def key_test(name, table):
        attached = {"attached_node": f"model.shop.{table}", "column_name": "id"}
        return {"resource_type": "test", "test_metadata": {"name": name, "kwargs": {"column_name": "id"}}, **attached}

    nodes = {
        "model.shop.orders": model("orders", id="integer", amount="numeric"),
        "model.shop.items": model("items", id="integer", order_id="integer", quantity="integer"),
        **{f"test.{a}.{b}": key_test(a, b) for a in ("unique", "not_null") for b in ("orders", "items")},
    }
    with TemporaryProject({"manifest.json": json.dumps({"nodes": nodes})}) as project:
        assert project.invar("query", "catalog", "import", "manifest.json").exit_code == 0
        assert "guessed: [references.order_id]" in (project.root / "catalog.yaml").read_text()
        for column, status in (("quantity", "passed"), ("amount", "failed")):
            sql = f"select sum({column}) from orders o join items i on i.order_id = o.id"
            assert project.invar("query", "validate", "--sql", sql, "--json").report.status == status
