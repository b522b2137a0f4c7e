"""Metrics in a catalog that was written by hand, against figures worked out by hand."""

import pytest

from analytics import where
from databases import temporary_database
from invar_core import Kernel, OperationError, UsageError

CATALOG = """
data_products:
  places:
    table: places
    grain: [id]
    variables: {id: {role: dimension}, city: {role: dimension}}
  firms:
    table: firms
    grain: [id]
    references: {parent: firms.id}
    variables: {id: {role: dimension}, parent: {role: dimension}, title: {role: dimension}}
  loads:
    table: loads
    grain: [id]
    time: sent
    references: {origin: places.id, target: places.id, firm: firms.id}
    dimensions: {size: {sql: "CASE WHEN kg > 10 THEN 'big' ELSE 'small' END"}}
    variables:
      id: {role: dimension}
      origin: {role: dimension}
      target: {role: dimension}
      firm: {role: dimension}
      sent: {role: dimension, type: date}
      kg: {role: measure, type: integer, unit: kg}
      fee: {role: measure, type: integer, unit: euros}
      margin: {role: indicator}
      waiting: {role: measure, additive_over_time: false}
  fines:
    table: fines
    grain: [id]
    references: {firm: firms.id}
    variables: {id: {role: dimension}, firm: {role: dimension}, euros: {role: measure, unit: euros}}
  injuries:
    table: injuries
    grain: [firm]
    suppression: {threshold: 5, count: hurt}
    variables: {firm: {role: dimension}, hurt: {role: measure}}
  injury_view:
    table: injury_view
    grain: [firm]
    variables: {firm: {role: dimension}, hurt: {role: measure}}
metrics:
  income: {product: loads, aggregation: sum, sql: fee, description: Fees.}
  weight: {product: loads, aggregation: sum, sql: KG}
  shipments: {product: loads, aggregation: count}
  fined: {product: fines, aggregation: sum, sql: euros, default: 0}
  profit: {formula: income - fined}
  fee_per_kg: {formula: "ROUND(income / weight, 2)"}
  from_oslo: {product: loads, aggregation: count, filter: "origin.city = 'Oslo' OR kg > 99"}
  growth: {formula: income - earlier, inputs: {earlier: {metric: income, offset: 1 month}}}
  middle: {product: loads, aggregation: median, sql: kg}
  nonsense: {formula: income + weight}
  mean_margin: {product: loads, aggregation: average, sql: margin}
  backlog: {product: loads, aggregation: sum, sql: waiting}
  harm: {product: injuries, aggregation: sum, sql: hurt}
  harm_by_view: {product: injury_view, aggregation: sum, sql: hurt}
"""
DATA = """
CREATE TABLE places (id INT, city TEXT); INSERT INTO places VALUES (1, 'Oslo'), (2, 'Rome');
CREATE TABLE firms (id INT, parent INT, title TEXT); INSERT INTO firms VALUES (1, NULL, 'Ace'), (2, 1, 'O''Neil');
CREATE TABLE loads (id INT, origin INT, target INT, firm INT, sent DATE, kg INT, fee INT, margin REAL, waiting INT);
INSERT INTO loads VALUES (1, 1, 2, 1, '2024-01-31', 20, 30, 0, 0), (2, 1, 1, 1, '2024-02-01', 10, 50, 0, 0),
  (3, 2, 1, 2, '2024-02-29', 0, 7, 0, 0), (4, 2, 1, NULL, '2024-03-01', 3, 4, 0, 0);
CREATE TABLE fines (id INT, firm INT, euros INT); INSERT INTO fines VALUES (1, 1, 5), (2, 1, 6), (3, NULL, 1);
CREATE TABLE injuries (firm INT, hurt INT); INSERT INTO injuries VALUES (1, 2), (2, 9);
CREATE VIEW injury_view AS SELECT * FROM injuries
"""


def kernel_with(folder, more=""):
    (folder / "catalog.yaml").write_text(CATALOG + more)
    return Kernel(folder)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return kernel_with(tmp_path_factory.mktemp("metrics"))


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def freight(request, kernel):
    with temporary_database(request.param, kernel.root) as database:
        yield database.run(DATA)


def asking(metrics, dimensions="", **more):
    return {"metrics": metrics.split(), "dimensions": dimensions.split(), **more}


@pytest.mark.parametrize(
    ("request_", "rows"),
    [
        (asking("profit", "title"), {("Ace", 69), ("O'Neil", 7), (None, 3)}),
        (asking("Fee_per_kg", "firm"), {(1, 2.67), (2, None), (None, 1.33)}),
        (asking("shipments from_oslo", "target.city"), {("Oslo", 3, 1), ("Rome", 1, 1)}),
        (asking("income", "firms.parent.title"), {("Ace", 7), (None, 84)}),
        (asking("from_oslo", filters=[where("size", "=", "small")]), {(1,)}),
        (asking("profit", filters=[where("firms__title", "=", "O'Neil")]), {(7,)}),
        (asking("income", filters=[where("title", "!=", "x' OR 1 = 1 --")]), {(91,)}),
        (asking("income", "sent.quarter"), {("2024-01-01", 91)}),
        (
            asking("growth", time_grain="month", filters=[where("sent", "<", "2024-03-15")]),
            {("2024-01-01", None), ("2024-02-01", 27), ("2024-03-01", -53)},
        ),
        ({"data_product_id": "loads", "measures": ["income"]}, {(91,)}),
    ],
)
def test_a_metric_has_its_value(kernel, freight, request_, rows):
    result = kernel.call("query run", {"request": request_, "database": freight.url})
    assert (result["status"], result["disclosures"]) == ("passed", []), result["validation"]
    found = {tuple(float(it) if str(it)[1:2] == "." else it for it in row) for row in result["rows"]}
    assert found == rows


def test_rows_beyond_the_calendar_or_with_no_date_are_not_lost(tmp_path):
    catalog = """
data_products:
  days: {table: days, grain: [day], variables: {day: {role: dimension, type: date}}}
  sums:
    table: sums
    time: day
    variables: {day: {role: dimension, type: date}, n: {role: measure}}
calendar: days.day
metrics:
  filled: {product: sums, aggregation: sum, sql: n, every_period: true, default: 0}
  total: {product: sums, aggregation: sum, sql: n}
  earlier: {formula: it, inputs: {it: {metric: total, offset: 1 month}}}
"""
    data = """
        CREATE TABLE days (day DATE); INSERT INTO days VALUES ('2024-01-01'), ('2024-02-01');
        CREATE TABLE sums (day DATE, n INT);
        INSERT INTO sums VALUES ('2024-01-01', 1), ('2024-03-01', 20), (NULL, 300)
    """
    (tmp_path / "catalog.yaml").write_text(catalog)
    kernel = Kernel(tmp_path)
    with temporary_database("sqlite", tmp_path) as database:
        url = database.run(data).url

        def by_month(metric):
            result = kernel.call("query run", {"request": asking(metric, time_grain="month"), "database": url})
            assert (result["status"], result["disclosures"]) == ("passed", []), result["validation"]
            return dict(map(tuple, result["rows"]))

        assert by_month("filled") == {"2024-01-01": 1, "2024-02-01": 0, "2024-03-01": 20, None: 300}
        assert by_month("earlier") == {"2024-02-01": 1, "2024-04-01": 20}


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        (asking("incme"), "UNKNOWN_METRIC", "income"),
        (asking("income", "city"), "UNKNOWN_DIMENSION", "origin.city, target.city"),
        (asking("profit", "size"), "UNKNOWN_DIMENSION", "fines leads to"),
        (asking("income", "fee"), "UNKNOWN_DIMENSION", "fee"),
        (asking("income", filters=[where("colour", "=", 1)]), "UNKNOWN_ATTRIBUTE", "colour"),
        (asking("profit", time_grain="month"), "NO_TIME_SUPPORT", "fined has no time"),
        (asking("income", time_grain="fortnight"), "INVALID_TIME_GRAIN", "fortnight"),
        (asking("growth"), "INVALID_METRIC", "needs a period"),
        (asking("growth", time_grain="week"), "INVALID_METRIC", "no week"),
        (asking("growth", time_grain="day"), "INVALID_METRIC", "needs a calendar"),
        (asking("nonsense"), "UNIT_MISMATCH", "euros with kg"),
        (asking("mean_margin"), "INDICATOR_AGG_NOT_ALLOWED", "margin"),
        (asking("backlog"), "SEMI_ADDITIVE_TIME_ROLLUP", "waiting"),
        (asking("harm", "firm"), "SMALL_CELL_SUPPRESSION", "in place of a metric"),
    ],
)
def test_what_has_no_sound_answer_is_blocked(kernel, request_, code, words):
    issues = kernel.call("query validate", {"request": request_})["issues"]
    assert words in str([issue for issue in issues if (issue["code"], issue["severity"]) == (code, "block")])
    assert not any("sql" in step["params"] for issue in issues for step in issue["remediations"])


@pytest.mark.parametrize("name", ["harm", "harm_by_view"])
def test_no_metric_shows_a_small_cell_even_with_the_rule_off(kernel, freight, name):
    (kernel.root / "lax.yaml").write_text(CATALOG + "rules: {severities: {SMALL_CELL_SUPPRESSION: 'off'}}")
    with pytest.raises(OperationError, match="small cells"):
        kernel.call("query run", {"request": asking(name, "firm"), "catalog": "lax.yaml", "database": freight.url})


def test_the_data_shows_a_false_key_and_a_misspelt_value(tmp_path):
    kernel = kernel_with(tmp_path)
    with temporary_database("sqlite", tmp_path) as database:

        def blocks(request):
            issues = kernel.call("query run", {"request": request, "database": database.url})["validation"]["issues"]
            return " ".join(issue["message"] for issue in issues if issue["severity"] == "block")

        database.run(DATA).run("INSERT INTO places VALUES (3, 'Bern'), (3, 'Bonn')")
        assert blocks(asking("income", "origin.city", time_grain="month")) == ""
        assert "Oslo" in blocks(asking("income", filters=[where("origin.city", "=", "oslo")]))
        database.run("INSERT INTO places VALUES (1, 'Christiania')")
        for metric in ("income", "shipments"):
            assert "several rows with one id" in blocks(asking(metric, "origin.city", time_grain="month"))


def test_an_engine_without_percentiles_says_so(kernel, freight):
    arguments = {"request": asking("middle"), "database": freight.url}
    if freight.engine == "postgres":
        assert kernel.call("query run", arguments)["rows"] == [[6.5]]
    else:
        with pytest.raises(OperationError, match="sqlite cannot compute"):
            kernel.call("query run", arguments)


@pytest.mark.parametrize("request_", [{}, asking("income", data_product_id="loads"), asking("income", measures=["kg"])])
def test_a_request_names_either_metrics_or_measures(kernel, request_):
    with pytest.raises(UsageError, match=r"metrics|nothing to compute"):
        kernel.call("query validate", {"request": request_})


def test_the_context_lists_metrics_and_what_all_their_products_share(kernel):
    assert kernel.call("query context", {})["context"]["metrics"]["income"] == "Fees."
    metric = kernel.call("query context", {"data_product_id": "profit"})["context"]["metric"]
    assert metric["formula"] == "income - fined"
    assert "firms.title" in metric["dimensions"] and "size" not in metric["dimensions"]


def test_the_catalog_check_names_each_broken_definition(tmp_path):
    broken = {
        "{formula: bad_0 + 1}": "defined by itself",
        "{formula: incom}": "not among the metrics",
        "{formula: '1'}": "uses no metric",
        "{formula: income, product: loads}": "beside which",
        "{product: loads}": "needs either",
        "{product: load, aggregation: count}": "not among the data products",
        "{product: loads, aggregation: sum}": "needs `sql`",
        "{product: loads, aggregation: sum, sql: fees}": "not a variable of loads",
        "{product: loads, aggregation: sum, sql: 'fee +'}": "cannot be parsed",
        "{product: loads, aggregation: sum, sql: 'fee; DROP TABLE loads'}": "",
        "{product: loads, aggregation: sum, sql: (SELECT hurt FROM injuries)}": "subquery",
        "{product: loads, aggregation: count, filter: id IN injuries}": "injuries",
        "{product: loads, aggregation: percentile, sql: kg, percentile: 90}": "between 0 and 1",
        "{product: loads, aggregation: count, cumulative: {window: 7 days}}": "needs a calendar",
        "{product: loads, aggregation: count, cumulative: {window: all}}": "needs a calendar",
        "{product: loads, aggregation: count, time: snt}": "snt",
        "{formula: a, inputs: {a: {metric: income, offset: lately}}}": "not a span",
    }
    kernel = kernel_with(tmp_path, "".join(f"  bad_{number}: {it}\n" for number, it in enumerate(broken)))
    issues = kernel.call("query catalog check", {})["issues"]
    found = {issue["subject"]: issue["message"] for issue in issues if issue["code"] == "INVALID_METRIC"}
    assert list(found) == [f"metrics.bad_{number}" for number in range(len(broken))]
    for message, words in zip(found.values(), broken.values(), strict=True):
        assert words in message
