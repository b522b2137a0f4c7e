"""Requests on all four engines, against figures worked out by hand from the data."""

import pytest

from analytics import CATALOG, DATA, asking, where
from databases import ENGINES, temporary_database
from invar_core import InvarError, Kernel, OperationError


def runner(folder, database):
    (folder / "catalog.yaml").write_text(CATALOG)
    kernel = Kernel(folder)

    def run(query, **options):
        given = {"sql" if isinstance(query, str) else "request": query}
        return kernel.call("query run", {"database": database.url, **given, **options})

    return run


@pytest.fixture(scope="module", params=ENGINES)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("running")
    with temporary_database(request.param, folder) as database:
        yield runner(folder, database.run(DATA))


def figures(result):
    assert not result["is_blocked"], result["validation"]
    return {tuple(row[:-1]): row[-1] for row in result["rows"]}


def test_the_corrected_request_gives_the_true_rate(run):
    wrong = run(asking("unemployment", ["unemployment_rate"], ["state"], aggregations={"unemployment_rate": "AVG"}))
    assert (wrong["is_blocked"], wrong["rows"], wrong["row_count"]) == (True, [], None)
    result = run(wrong["validation"]["issues"][0]["remediations"][0]["params"]["request"])
    assert result["columns"] == ["state", "year", "unemployment_rate"]
    truth = {("N", 2019): 3.7, ("N", 2020): 10, ("S", 2019): None, (None, 2019): 12.5}
    assert figures(result) == pytest.approx(truth)
    assert [each["type"] for each in result["disclosures"]] == ["RECOMPUTED"]


def test_the_corrected_request_counts_each_person_once(run):
    wrong = run(asking("unemployment", ["unemployed"], filters=[where("year", "=", 2019)]))
    [issue] = wrong["validation"]["issues"]
    corrected = issue["remediations"][0]["params"]["request"]
    assert where("level", "=", "state") in corrected["filters"]
    assert run(corrected)["rows"] == [[38]]


def test_both_sides_of_a_comparison_are_corrected(run):
    def side(year):
        averaged = {"aggregations": {"unemployment_rate": "AVG"}, "filters": [where("year", "=", year)]}
        return {"data_product_id": "unemployment", "measures": ["unemployment_rate"], **averaged}

    wrong = run(side(2019) | {"compare": side(2020)})
    result = run(wrong["validation"]["issues"][0]["remediations"][0]["params"]["request"])
    assert result["columns"] == ["unemployment.unemployment_rate", "compared.unemployment_rate"]
    assert result["rows"] == [pytest.approx([100 * 38 / 1008, 10])]


def test_stored_values_are_given_as_they_are(run):
    result = run(asking("unemployment", ["median_wage"], ["fips"], filters=[where("year", "=", 2020)]))
    assert result["rows"] == [["n", 41], ["n1", 41]]


@pytest.mark.parametrize(
    ("operator", "value", "total"),
    [
        ("=", "o'hara", 8),
        ("=", "x' OR '1' = '1", None),
        ("=", "\\' OR 1 = 1 -- %s :p0", None),
        ("=", None, 4),
        ("!=", None, 27),
        ("!=", "east", 12),
        ("in", ["east", "o'hara"], 27),
        ("in", ["east", None], 23),
        ("not in", ["east", None], 8),
        (">", "east", 8),
    ],
)
def test_filters(run, operator, value, total):
    assert figures(run(asking("sales", ["amount"], filters=[where("Region", operator, value)]))) == {(): total}


@pytest.mark.parametrize(
    ("grain", "truth"),
    [
        ("day", {"2023-12-31": 1, "2024-01-01": 2, "2024-01-07": 4, "2024-03-31": 8, "2024-05-15": 16}),
        ("week", {"2023-12-25": 1, "2024-01-01": 6, "2024-03-25": 8, "2024-05-13": 16}),
        ("month", {"2023-12-01": 1, "2024-01-01": 6, "2024-03-01": 8, "2024-05-01": 16}),
        ("quarter", {"2023-10-01": 1, "2024-01-01": 14, "2024-04-01": 16}),
        ("year", {"2023-01-01": 1, "2024-01-01": 30}),
    ],
)
def test_time_grains(run, grain, truth):
    request = asking("sales", ["amount"], time_grain=grain, filters=[where("sold", ">=", "2023-01-01")])
    assert dict(run(request)["rows"]) == truth


def test_a_comparison_loses_no_group_and_repeats_no_row(run):
    other = {"data_product_id": "refunds", "measures": ["amount"]}
    result = run(asking("sales", ["amount"], ["Region"], compare=other))
    assert result["columns"] == ["Region", "sales.amount", "refunds.amount"], result["validation"]
    assert result["rows"] == [["east", 19, 3], ["o'hara", 8, None], ["west", None, 5], [None, 4, 3]]
    assert run(asking("sales", ["amount"], compare=other))["rows"] == [[31, 11]]


def test_a_crosswalk_keeps_the_total(run):
    result = run(asking("census", ["people"], ["district"], reference_version=2020))
    assert figures(result) == {("x",): 25, ("y",): 115, (None,): 7}
    assert [each["type"] for each in result["disclosures"]] == ["CROSSWALK"]
    assert figures(run(asking("census", ["people"], ["district"], reference_version="2030"))) == {
        ("z",): 140,
        (None,): 7,
    }
    assert run(asking("census", ["people"], reference_version=2020, filters=[where("district", "=", "x")]))["rows"] == [
        [25]
    ]


def test_two_versions_are_compared_only_once_converted(run):
    request = asking(
        "census", ["people"], ["district"], compare={"data_product_id": "voters", "measures": ["registered"]}
    )
    result = run(request)
    assert result["rows"] == [["x", 25, 20], ["y", 115, 90], [None, 7, None]]
    assert [each["type"] for each in result["disclosures"]] == ["CROSSWALK", "REFERENCE_VERSION_MISMATCH"]
    corrected = result["validation"]["issues"][0]["remediations"][0]["params"]["request"]
    assert run(corrected, strict=True)["rows"] == result["rows"]
    assert run(request | {"aggregations": {"people": "MAX"}})["is_blocked"]


def test_small_cells_are_hidden_whatever_the_limit(run):
    request = asking("cases", ["patients"], ["ward", "age"])
    result = run(request)
    assert [row[2] for row in result["rows"]] == [None, None, None, None, 70, 80], result["validation"]
    assert result["suppressed"] == [[0, 2], [1, 2], [2, 2], [3, 2]]
    assert "SUPPRESSION" in [each["type"] for each in result["disclosures"]]
    capped = run(request, limit=2)
    assert (capped["rows"], capped["row_count"]) == (result["rows"][:2], 6)
    assert figures(run(asking("cases", ["patients"], ["ward"]))) == {("a",): 32, ("b",): 23, ("c",): 150}


def test_a_minimum_does_not_show_a_small_row(run):
    result = run(asking("cases", ["patients"], ["ward"], aggregations={"patients": "MIN"}))
    assert figures(result) == {("a",): None, ("b",): None, ("c",): 70}


def test_sql_runs_with_a_cap_on_the_rows_and_none_on_the_count(run):
    result = run("SELECT id FROM refunds ORDER BY id; -- all of them", limit=2)
    assert (result["rows"], result["row_count"]) == ([[1], [2]], 4)


@pytest.mark.parametrize(
    "sql", ["SELECT AVG(unemployment_rate) FROM unemp", "SELECT SUM(part) FROM walk", "DELETE FROM refunds"]
)
def test_what_does_not_pass_is_not_run(run, sql):
    result = run(sql)
    assert (result["is_blocked"], result["row_count"]) == (True, None)


@pytest.fixture
def sqlite(tmp_path):
    with temporary_database("sqlite", tmp_path) as database:
        yield database.run(DATA)


def test_sql_never_shows_small_cells(tmp_path, sqlite):
    run = runner(tmp_path, sqlite)
    (tmp_path / "catalog.yaml").write_text(CATALOG + "rules: {severities: {SMALL_CELL_SUPPRESSION: 'off'}}")
    with pytest.raises(OperationError, match="--request"):
        run("SELECT ward, age, patients FROM CASES")


def test_a_crosswalk_that_would_double_count_is_refused(tmp_path, sqlite):
    run = runner(tmp_path, sqlite.run("INSERT INTO merger VALUES ('x', 'w')"))
    with pytest.raises(OperationError, match="do not add up to 1: x"):
        run(asking("voters", ["registered"], ["district"], reference_version=2030))


def test_a_column_that_the_database_lacks_is_an_error(tmp_path, sqlite):
    run = runner(tmp_path, sqlite.run("ALTER TABLE refunds DROP COLUMN amount"))
    with pytest.raises(InvarError, match="no such column"):
        run(asking("refunds", ["amount"]))
