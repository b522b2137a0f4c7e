import json

import pytest

from invar_core import InvarError, Kernel
from invar_semantic.catalog.loading import load_catalog

ORDERS, CUSTOMERS = "model.shop.orders", "model.shop.customers"


def model(name, **types):
    columns = {column: {"name": column, "data_type": kind} for column, kind in types.items()}
    return {"resource_type": "model", "name": name, "schema": "mart", "columns": columns}


def data_test(kind, config=None, **given):
    metadata = {"name": kind, "kwargs": given}
    test = {"resource_type": "test", "name": kind, "attached_node": ORDERS, "test_metadata": metadata}
    return {"nodes": {"test.shop.t": {**test, "config": config or {}, "depends_on": {"nodes": [ORDERS, CUSTOMERS]}}}}


def constrained(**constraint):
    return {"orders": {"constraints": [constraint]}}


def semantic(**parts):
    entities = [{"name": "customer", "type": "primary", "expr": "no"}]
    models = {
        "c": {"name": "c", "depends_on": {"nodes": [CUSTOMERS]}, "entities": entities},
        "o": {"name": "o", "depends_on": {"nodes": [ORDERS]}, **parts},
    }
    return {"semantic_models": models}


def ratio(name, **more):
    metrics = {part: {"name": part, "type": "simple", "type_params": {"measure": {"name": part}}} for part in "ab"}
    parts = {"numerator": {"name": "a"}, "denominator": {"name": "b"}}
    metrics[name] = {"name": name, "type": "ratio", "type_params": parts, **more}
    return semantic(measures=[{"name": part, "agg": "sum"} for part in "ab"]) | {"metrics": metrics}


def imported(folder, given):
    given = dict(given)
    orders = model("orders", no="int", buyer="int", state="text", on="date", paid="date", a="int", b="int", c="real")
    nodes = {ORDERS: orders | given.pop("orders", {}), CUSTOMERS: model("customers", no="int")}
    (folder / "manifest.json").write_text(json.dumps({**given, "nodes": nodes | given.get("nodes", {})}))
    result = Kernel(folder).call("query catalog import", {"manifest": "manifest.json"})
    return load_catalog(folder / "catalog.yaml").data_products["orders"], " ".join(result["notes"])


LINK = {"buyer": "customers.no"}
MONTHLY = [{"name": "on", "type_params": {"time_granularity": "month"}}]


@pytest.mark.parametrize(
    ("given", "key", "value"),
    [
        (data_test("unique", column_name='"NO"'), "grain", ("no",)),
        (data_test("unique", {"severity": "WARN"}, column_name="no"), "guessed", ("grain",)),
        (data_test("unique", {"error_if": ">1000"}, column_name="no"), "guessed", ("grain",)),
        (data_test("unique", {"fail_calc": "max(0)"}, column_name="no"), "guessed", ("grain",)),
        (data_test("unique", {"error_if": "> 0"}, column_name="no"), "guessed", ()),
        (data_test("unique", column_name="a") | constrained(type="primary_key", columns=["no"]), "keys", (("a",),)),
        (data_test("not_null", column_name="a"), "a.nullable", False),
        (data_test("not_null", {"error_if": ">5"}, column_name="a"), "a.nullable", None),
        (constrained(type="not_null", columns=["a"]), "a.nullable", False),
        (data_test("accepted_values", column_name="a", values=["1", 2], quote=False), "a.domain.values", (1, 2)),
        (
            data_test("relationships", {"severity": "warn"}, column_name="buyer", to="ref('customers')", field="no"),
            "guessed",
            ("references.buyer",),
        ),
        (data_test("unique_combination_of_columns", combination_of_columns=["no", "on"]), "grain", ("no", "on")),
        (data_test("relationships", column_name="buyer", to="ref('customers')", field="no"), "references", LINK),
        (data_test("accepted_values", column_name="state", values=["a", 1]), "state.domain.values", ("a", "1")),
        (data_test("accepted_range", column_name="a", min_value=0, max_value="b"), "a.domain.min", 0),
        (constrained(type="primary_key", columns=["no"]), "grain", ("no",)),
        (
            constrained(type="foreign_key", columns=["buyer"], to='"d"."mart"."customers"', to_columns=["no"]),
            "references",
            LINK,
        ),
        (semantic(entities=[{"name": "order", "type": "primary", "expr": "no"}]), "grain", ("no",)),
        (semantic(entities=[{"name": "customer", "type": "foreign", "expr": "buyer"}]), "references", LINK),
        (
            semantic(dimensions=MONTHLY, defaults={"agg_time_dimension": "on"}),
            "time_grains",
            ("month", "quarter", "year"),
        ),
        (semantic(measures=[{"name": "a", "agg": "sum"}]), "a.is_guess", False),
        (
            semantic(measures=[{"name": "a", "agg": "sum", "non_additive_dimension": {"name": "on"}}]),
            "a.additive_over_time",
            False,
        ),
        (data_test("not_null", column_name="a"), "a.nullable", False),
        (ratio("c"), "c.denominator", "b"),
    ],
)
def test_what_a_project_says_reaches_the_catalog(tmp_path, given, key, value):
    found, _ = imported(tmp_path, given)
    *steps, last = key.split(".")
    for index, step in enumerate(steps):
        found = getattr(found, step) if index else found.variables[step]
    assert getattr(found, last) == value


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (data_test("unique", {"where": "state = 'open'"}, column_name="no"), "the test unique"),
        (data_test("unique", column_name="no || state"), "the test unique"),
        (data_test("relationships", column_name="buyer", to="ref('gone')", field="no"), "the test relationships"),
        (constrained(type="foreign_key", columns=["buyer"]), "a foreign key of orders"),
        (data_test("expression_is_true", expression="a < b"), "the test expression_is_true"),
        (ratio("c", filter={"where_filters": [{"where_sql_template": "{{ x }}"}]}), "the metric c"),
    ],
)
def test_what_a_catalog_cannot_hold_is_named_and_left_out(tmp_path, given, named):
    orders, notes = imported(tmp_path, given)
    assert named in notes
    assert (orders.grain, orders.references, orders.variables["c"].numerator) == ((), {}, None)


def test_tables_of_one_name_in_different_databases_stay_apart(tmp_path):
    def source(database, **types):
        return model("orders", **types) | {"resource_type": "source", "source_name": database, "database": database}

    imported(tmp_path, {"sources": {"source.shop.a": source("a", id="int"), "source.shop.b": source("b", x="int")}})
    products = load_catalog(tmp_path / "catalog.yaml").data_products
    assert {it.table: len(it.variables) for it in products.values() if it.table.endswith("orders")} == {
        "mart.orders": 8,
        "a.mart.orders": 1,
        "b.mart.orders": 1,
    }


def test_the_columns_of_catalog_json_are_added(tmp_path):
    built = {"nodes": {ORDERS: {"columns": {"TAX_RATE": {"name": "TAX_RATE", "type": "NUMBER(5,2)"}}}}}
    (tmp_path / "catalog.json").write_text(json.dumps(built))
    variable = imported(tmp_path, {})[0].variables["TAX_RATE"]
    assert (variable.role, variable.type, variable.is_guess) == ("indicator", "number", True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "not as dbt writes it"),
        ('{"nodes": []}', "not as dbt writes it"),
        ('{"nodes": {}}', "no tables"),
        ('{"nodes": {}, "metadata": {"dbt_schema_version": "dbt/manifest/v7.json"}}', "versions 9 to 12"),
    ],
)
def test_a_manifest_that_cannot_be_used_writes_nothing(tmp_path, text, words):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(InvarError, match=words):
        Kernel(tmp_path).call("query catalog import", {"manifest": "manifest.json"})
    assert not (tmp_path / "catalog.yaml").exists()
