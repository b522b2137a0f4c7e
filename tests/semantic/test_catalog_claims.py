"""A catalog's claims against data, on all four engines."""

import pytest

from databases import ENGINES, temporary_database
from invar_core import Kernel

CATALOG = """
code_lists: {kinds: [a, b]}
reference_systems:
  wards:
    versions: [1, 2, 3]
    crosswalks:
      - {from_version: 1, to_version: 2, table: split, from_column: was, to_column: becomes, weight: part}
      - {from_version: 2, to_version: 3, table: split, from_column: was, to_column: becomes}
data_products:
  ward:
    table: ward
    grain: [id]
    reference_system: {system: wards, version: 1, column: id}
    variables:
      id: {role: dimension, domain: {min: 1, max: 2}}
      kind: {role: dimension, domain: {code_list: kinds}}
  monthly: &stock
    table: monthly
    grain: [ward, taken]
    time: taken
    time_grains: [month, year]
    references: {ward: ward.id}
    variables:
      ward: {role: dimension}
      taken: {role: dimension, type: date}
  daily: {<<: *stock, table: daily, suppression: {threshold: 5}}
"""
DATA = """
CREATE TABLE ward (id INT, kind TEXT);
INSERT INTO ward VALUES (1, 'a'), (2, 'c');
CREATE TABLE split (was INT, becomes INT, part FLOAT);
INSERT INTO split VALUES (1, 7, 0.25), (1, 8, 0.75);
CREATE TABLE monthly (ward INT, taken DATE);
INSERT INTO monthly VALUES (1, '2023-01-31'), (1, '2024-01-31'), (2, '2024-01-30');
CREATE TABLE daily (ward INT, taken DATE);
INSERT INTO daily VALUES (98765, '2024-01-01'), (98765, '2024-01-02');
"""


def check(folder, catalog, url):
    (folder / "catalog.yaml").write_text(catalog)
    return Kernel(folder).call("query catalog check", {"database": url})


def subjects(report, outcome):
    return {each["subject"] for each in report["checks"] if each["outcome"] == outcome}


@pytest.mark.parametrize("engine", ENGINES)
def test_each_kind_of_claim(engine, tmp_path):
    with temporary_database(engine, tmp_path) as database:
        report = check(tmp_path, CATALOG, database.run(DATA).url)
    assert not subjects(report, "unchecked"), report["checks"]
    assert subjects(report, "held") >= {"ward.id.domain", "monthly.time_grains", "wards.crosswalk.1-2"}
    assert subjects(report, "violated") == {
        "ward.kind.domain",
        "ward.id.crosswalk.2",
        "daily.time_grains",
        "daily.ward.reference",
        "wards.crosswalk.2-3",
    }
    assert "98765" not in str(report)


@pytest.mark.parametrize(
    ("old", "new", "unchecked", "status"),
    [
        ("table: ward", "table: wrd", "ward.grain", "failed"),
        ("kind: {", "sort: {", "ward.sort.domain", "failed"),
        ("code_list: kinds", "code_list: sorts", "ward.kind.domain", "incomplete"),
        ("ward.id}", "zone.id}", "monthly.ward.reference", "incomplete"),
        ("grain: [id]", "grain: [idd]", "database", "failed"),
    ],
)
def test_a_claim_that_cannot_be_written_is_unchecked(old, new, unchecked, status, tmp_path):
    with temporary_database("sqlite", tmp_path) as database:
        database.run(";".join(line for line in DATA.split(";") if "INSERT" not in line))
        report = check(tmp_path, CATALOG.replace(old, new), database.url)
    assert unchecked in subjects(report, "unchecked")
    assert report["status"] == status


def test_a_database_that_is_not_there_is_no_pass(tmp_path):
    assert check(tmp_path, CATALOG, f"sqlite:///{tmp_path}/absent.db")["status"] == "incomplete"
