"""A small dbt project, with what dbt 1.11 and dbt-duckdb made of it: its manifest, trimmed, and its tests' results."""

import json
from graphlib import TopologicalSorter

from workspace import ROOT

PROJECT = ROOT / "tests/dbt/samples/library"
MANIFEST = (PROJECT / "recorded/manifest.json").read_text(encoding="utf-8")


def build(folder):
    """The database that `dbt run` leaves. The two incremental models and the Python one each copy `loans`."""
    import duckdb

    nodes = json.loads(MANIFEST)["nodes"]
    order = TopologicalSorter({name: node["depends_on"]["nodes"] for name, node in nodes.items()}).static_order()
    with duckdb.connect(folder / "library.duckdb") as connection:
        connection.execute((PROJECT / "data.sql").read_text(encoding="utf-8"))
        for model in (nodes[name] for name in order if name.startswith("model.")):
            if table := model.get("relation_name"):
                is_copy = model["name"] in ("merged", "appended", "scored")
                connection.execute(f"CREATE TABLE {table} AS {'FROM loans' if is_copy else model['compiled_code']}")
