"""Requests whose answers, taken together, would give a small cell away."""

import pytest

from analytics import asking, where
from databases import ENGINES, temporary_database
from invar_core import Kernel, OperationError

VARIABLES = """
      state: {role: dimension}
      county: {role: dimension}
      n: {role: measure}"""
CATALOG = f"""
reference_systems:
  counties:
    versions: [1, 2]
    crosswalks: [{{from_version: 1, to_version: 2, table: walk, from_column: was, to_column: becomes, weight: part}}]
data_products:
  counts:
    table: counts
    grain: [county]
    suppression: {{threshold: 5, count: n}}
    reference_system: {{system: counties, version: 1, column: county}}
    variables: {VARIABLES}
  copy:
    table: copy_of_counts
    grain: [county]
    variables: {VARIABLES}
  visits:
    table: visits
    grain: [id]
    time: seen
    suppression: {{threshold: 5}}
    variables:
      id: {{role: dimension}}
      ward: {{role: dimension}}
      seen: {{role: dimension, type: date}}
      cost: {{role: measure}}
"""
WARDS = ["a"] * 2 + ["b"] * 8 + ["c"] * 20
VISITS = ", ".join(f"({n}, '{ward}', '2024-0{n % 2 + 1}-{n // 2 + 10}', 10)" for n, ward in enumerate(WARDS))
DATA = f"""
CREATE TABLE counts (state VARCHAR(9), county VARCHAR(9), n INT);
INSERT INTO counts VALUES ('A', 'tiny', 2), ('A', 'big', 500), ('A', 'mid', 300), ('B', 'few', 6), ('B', 'more', 7);
CREATE VIEW copy_of_counts AS SELECT * FROM counts;
CREATE TABLE walk (was VARCHAR(9), becomes VARCHAR(9), part FLOAT);
INSERT INTO walk VALUES ('tiny', 'x', 1), ('mid', 'x', 0.5), ('mid', 'y', 0.5), ('big', 'z', 0.5), ('big', 'w', 0.5);
CREATE TABLE visits (id INT, ward VARCHAR(9), seen DATE, cost INT);
INSERT INTO visits VALUES {VISITS};
"""


@pytest.fixture(scope="module", params=ENGINES)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    (folder / "catalog.yaml").write_text(CATALOG)
    kernel = Kernel(folder)
    with temporary_database(request.param, folder) as database:
        database.run(DATA)

        def figures(query):
            given = {"sql" if isinstance(query, str) else "request": query}
            result = kernel.call("query run", {"database": database.url, **given})
            assert not result["is_blocked"], result["validation"]
            return {"/".join(row[:-1]): row[-1] for row in result["rows"]}

        yield figures


def test_two_breakdowns_hide_the_same_cells(run):
    assert run(asking("counts", ["n"], ["state"])) == {"A": 802, "B": 13}
    by_county = {"tiny": None, "mid": None, "big": 500, "few": 6, "more": 7}
    assert run(asking("counts", ["n"], ["county"])) == by_county
    assert run(asking("counts", ["n"], ["county"], aggregations={"n": "NONE"})) == by_county


def test_no_filter_sets_a_small_cell_apart(run):
    for operator, value, total in [
        ("!=", "tiny", None),
        ("not in", ["tiny", "few"], None),
        ("in", ["tiny", "big"], None),
        ("<", "tiny", None),
        ("=", "mid", None),
        ("!=", "big", 315),
        ("in", ["big", "few"], 506),
    ]:
        assert run(asking("counts", ["n"], filters=[where("county", operator, value)])) == {"": total}


def test_an_extreme_or_a_crosswalk_does_not_show_a_covering_cell(run):
    only = [where("county", "!=", "tiny")]
    assert run(asking("counts", ["n"], ["state"], filters=only, aggregations={"n": "MIN"})) == {"A": None, "B": 6}
    converted = run(asking("counts", ["n"], ["county"], reference_version=2, filters=[where("county", "!=", None)]))
    assert converted == {"x": None, "y": None, "z": 250, "w": 250}


def test_counted_rows_keep_their_coarse_totals(run):
    assert run(asking("visits", ["cost"], ["ward"])) == {"a": None, "b": None, "c": 200}
    assert run(asking("visits", ["cost"], time_grain="month")) == {"2024-01-01": 150, "2024-02-01": 150}
    assert run(asking("visits", ["cost"], filters=[where("seen", ">=", "2024-02-01")])) == {"": 150}
    assert run(asking("visits", ["cost"], filters=[where("seen", ">", "2024-01-10")])) == {"": None}


def test_what_cannot_be_hidden_is_refused(run):
    for query, cause in [
        (asking("visits", ["cost"], filters=[where("id", "!=", 0)]), "id divides"),
        (asking("visits", ["cost"], ["ward"], aggregations={"cost": "NONE"}), "Listing the rows"),
        (asking("copy", ["n"], ["county"]), "may read the rows of counts"),
        ("SELECT county, n FROM copy_of_counts", "only for a request"),
    ]:
        with pytest.raises(OperationError, match=cause):
            run(query)
