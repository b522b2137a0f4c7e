"""The dbt project in samples/rentals, imported and run on every engine, against the values that MetricFlow gave.

`recorded` has the manifest of dbt 1.11, cut to the keys that are read. Beside it are the rows with a value that
MetricFlow 0.213 gave on DuckDB, by what was grouped by. One answer is not there, since it repeats months:
`share_a_month_ago` since a day. `newer_spec` has the same of dbt 1.12, for the models in its `semantic.yml`.
"""

import csv
import json
from datetime import date, timedelta
from pathlib import Path

import pytest

from databases import ENGINES, temporary_database
from invar_core import Kernel

PROJECT = Path(__file__).parent / "samples" / "rentals"
RECORDED = json.loads((PROJECT / "recorded" / "metricflow.json").read_text())
TABLES = {
    "towns": "id INT, name VARCHAR(9)",
    "riders": "id INT, town_id INT, plan VARCHAR(9), joined_on DATE",
    "rides": "id INT, rider_id INT, started_at TIMESTAMP, minutes INT, cents INT, is_electric BOOLEAN",
    "wallets": "rider_id INT, counted_on DATE, balance INT",
}
PERCENTILES = ("median_minutes", "p90_minutes", "p25_minutes")


def data():
    def literal(cell):
        return cell if cell.isdecimal() or cell in ("true", "false") else f"'{cell}'" if cell else "NULL"

    days = [[str(date(2024, 1, 1) + timedelta(number))] for number in range(152)]
    for name, columns in {**TABLES, "days": "date_day DATE"}.items():
        rows = (
            days if name == "days" else [*csv.reader((PROJECT / "seeds" / f"{name}.csv").read_text().splitlines())][1:]
        )
        yield f"CREATE TABLE {name} ({columns})"
        yield f"INSERT INTO {name} VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows)


def imported(folder, change=lambda manifest: None):
    manifest = json.loads((PROJECT / "recorded" / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "catalog.json").write_text((PROJECT / "recorded" / "catalog.json").read_text())
    kernel = Kernel(folder)
    return kernel, kernel.call("query catalog import", {"manifest": "manifest.json"})["notes"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("rentals"))


@pytest.fixture(scope="module", params=ENGINES)
def rentals(request, project):
    with temporary_database(request.param, project[0].root) as database:
        yield database.run(";\n".join(data()))


def assert_agrees(kernel, database, asked, expected):
    grouping, _, since = asked.partition("since ")
    dimensions = grouping.split()
    filters = [{"variable": "metric_time", "operator": ">=", "value": since}] if since else []
    request = {"metrics": list(expected), "dimensions": dimensions, "filters": filters}
    result = kernel.call("query run", {"request": request, "database": database.url, "limit": 1000})
    assert result["status"] == "passed", result["validation"]
    for at, (name, rows) in enumerate(expected.items(), len(dimensions)):
        theirs = {tuple(row[:-1]): row[-1] for row in rows}
        ours = {tuple(row[: len(dimensions)]): float(row[at]) for row in result["rows"] if row[at] is not None}
        # These two put 0 for a missing value, and so also in the rows that another metric brings.
        extra = {"filled_trips": 0, "short_percent": 100}.get(name)
        ours = {key: value for key, value in ours.items() if key in theirs or value != extra}
        assert ours == pytest.approx(theirs, abs=1e-4), (name, asked)


def test_every_metric_has_the_values_that_metricflow_gave(project, rentals):
    lacks = () if rentals.engine in ("duckdb", "postgres") else PERCENTILES
    # The other engines differ in their dates alone.
    for asked in (
        RECORDED if rentals.engine == "duckdb" else ("metric_time__day", "metric_time__month since 2024-02-10")
    ):
        expected = {name: rows for name, rows in RECORDED[asked].items() if name not in lacks}
        assert_agrees(project[0], rentals, asked, expected)


def test_the_newer_spec_gives_the_same_values(tmp_path):
    folder = PROJECT / "recorded" / "newer_spec"
    kernel = Kernel(tmp_path)
    for name in ("manifest.json", "catalog.json"):
        (tmp_path / name).write_text((folder / name).read_text())
    assert kernel.call("query catalog import", {"manifest": "manifest.json"})["notes"] == ["Metrics: 10 of 10."]
    with temporary_database("duckdb", tmp_path) as database:
        database.run(";\n".join([*data(), "CREATE VIEW trips AS FROM rides", "CREATE VIEW members AS FROM riders"]))
        for asked, expected in json.loads((folder / "metricflow.json").read_text()).items():
            assert_agrees(kernel, database, asked, expected)


def test_all_that_is_left_out_is_named_with_its_reason(project):
    kernel, notes = project
    assert notes == [
        "Metrics: 31 of 34.",
        "Left out the metric ride_again: a catalog has no conversion metrics.",
        "Left out the metric regulars_trips: its filter has Metric('trips', group_by=['rider']), "
        "which is not a dimension or an entity.",
        "Left out the metric ride_again_percent: ride_again_percent uses 'ride_again', which is not among the metrics.",
        "Left out the saved query monthly_trips: a catalog holds no requests.",
    ]
    assert set(kernel.call("query context", {})["context"]["metrics"]) == set(RECORDED["metric_time__month"])


def test_what_cannot_be_joined_or_computed_is_named_too(tmp_path):
    def change(manifest):
        models, metrics = manifest["semantic_models"], manifest["metrics"]
        models["semantic_model.rentals.towns"]["entities"][0]["type"] = "natural"
        models["semantic_model.rentals.wallets"]["depends_on"]["nodes"] = ["model.elsewhere.wallets"]
        models["semantic_model.rentals.rides"]["measures"][1]["expr"] = "(SELECT MAX(balance) FROM wallets)"
        metrics["metric.rentals.monthly_change"]["type_params"]["metrics"][1]["offset_window"]["granularity"] = "hour"
        del manifest["nodes"]["model.rentals.days"]

    kernel, notes = imported(tmp_path, change)
    kept = kernel.call("query context", {})["context"]["metrics"]
    for name in RECORDED["metric_time__month"]:
        assert (name in kept) != any(f"the metric {name}{end}" in note for note in notes for end in ",:")
    assert not {"closing_balance", "fares", "monthly_change", "weekly_riders"} & set(kept)
    for reason in ("joins to towns by town", "not a table of this project", "subquery", "'1 hour'", "needs a calendar"):
        assert reason in " ".join(notes)
