"""Imported tests against what `dbt test` said of the same data."""

import json

import pytest

from dbt_library import MANIFEST, PROJECT, build
from invar_core import InvarError, Kernel, UsageError

DBT = json.loads((PROJECT / "recorded/dbt_test.json").read_text())
OUTCOMES = {"pass": "held", "warn": "warned", "fail": "violated"}
NEVER = {"odd_threshold", "no_visit_in_future", "switched_off", "the freshness of raw.loans"}
NEED_COMPILING = {name for name in DBT if "equal_rowcount" in name or "not_empty" in name or "fines_by_loan" in name}


def parsed():
    """`dbt parse` writes the same, without the compiled code."""
    manifest = json.loads(MANIFEST)
    for node in manifest["nodes"].values():
        node.pop("compiled_code", None)
        node.pop("extra_ctes", None)
    return manifest


def imported(folder, manifest):
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return Kernel(folder).call("dbt import", {"manifest": "manifest.json"})


def left_out(result):
    return {item["name"] for item in result["left_out"]}


@pytest.mark.parametrize(("manifest", "missing"), [(json.loads(MANIFEST), NEVER), (parsed(), NEVER | NEED_COMPILING)])
def test_each_test_has_dbts_verdict_and_count_or_is_named(tmp_path, manifest, missing):
    assert left_out(imported(tmp_path, manifest)) == missing
    build(tmp_path)
    (tmp_path / "library.duckdb").rename(tmp_path / "copy.duckdb")
    report = Kernel(tmp_path).call("invariants", {"database": "duckdb:///copy.duckdb"})
    evidence = {issue["subject"]: issue["evidence"] for issue in report["issues"] if issue["severity"] != "info"}
    counts = {name: found.get("measured", found["count"]) for name, found in evidence.items()}
    assert {it["subject"]: (it["outcome"], counts.get(it["subject"], 0)) for it in report["checks"]} == {
        name: (OUTCOMES[status], failures) for name, (status, failures) in DBT.items() if name not in missing
    }
    assert evidence["gold_only"]["rows"] == [[3, None, "gold"]]


@pytest.mark.parametrize("macro", ["test_not_null", "duckdb__test_not_null", "get_where_subquery"])
def test_a_test_whose_macro_is_overridden_is_left_to_dbt(tmp_path, macro):
    macros = {"macros": {"macro.library.m": {"name": macro, "package_name": "library"}}}
    assert "gold_only" in left_out(imported(tmp_path, parsed() | macros))
    imported(tmp_path, json.loads(MANIFEST) | macros)
    assert "where name is null" in (tmp_path / "invariants.yaml").read_text()


@pytest.mark.parametrize(
    "decided",
    [
        "-- none from the query\nselect 1 where false",
        "with Found as (select true as ok) select * from found where not ok",
    ],
)
def test_a_test_that_jinja_has_decided_or_that_is_disabled_is_left_out(tmp_path, decided):
    manifest = json.loads(MANIFEST)
    manifest["nodes"]["test.library.loans_last"]["compiled_code"] = decided
    unique = next(node for node in manifest["nodes"].values() if node["name"] == "unique_loans_loan_id")
    unique["config"]["enabled"] = False
    assert left_out(imported(tmp_path, manifest)) == NEVER | {"loans_last", "unique_loans_loan_id"}


def test_tests_of_one_name_are_all_kept(tmp_path):
    manifest = parsed()
    before = imported(tmp_path, manifest)["imported"]
    manifest["nodes"]["test.other.loans_last"] = manifest["nodes"]["test.library.loans_last"]
    assert imported(tmp_path, manifest)["imported"] == before + 1
    assert "name: other.loans_last" in (tmp_path / "invariants.yaml").read_text()


def test_only_an_unedited_import_is_replaced(tmp_path):
    file = tmp_path / "invariants.yaml"
    imported(tmp_path, parsed())
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    imported(tmp_path, json.loads(MANIFEST))
    file.write_text(edited := file.read_text() + "mask: [name]\n")
    with pytest.raises(UsageError, match="left as it is"):
        imported(tmp_path, parsed())
    assert "equal_rowcount" in edited
    assert file.read_text() == edited


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        ({"nodes": {}}, "No test can be imported"),
        ({"nodes": []}, "not as dbt writes it"),
        ({"nodes": {}, "metadata": {"dbt_schema_version": "dbt/manifest/v7.json"}}, "versions 9 to 12"),
    ],
)
def test_a_manifest_that_cannot_be_used_writes_nothing(tmp_path, manifest, words):
    with pytest.raises(InvarError, match=words):
        imported(tmp_path, manifest)
    assert not (tmp_path / "invariants.yaml").exists()
