"""Every format as Windows saves it, as a newer Invar writes it, and with damage that once misled or crashed."""

import json
import re

import pytest

from every_format import DBT_MANIFEST, FORMATS, TESTS, project_with_every_format, read_as
from invar_core import UsageError, read_text

VERSION = re.compile(r'((?:version|schema|invar_baseline)"?: "?)1\b')
VERSIONED = [name for name, (text, _) in FORMATS.items() if VERSION.search(text)]
# These belong to other programs, or are code and settings, whose unknown names are refused or draw a warning.
UNVERSIONED = {
    *("core/sizes.py", "guide.md", "checks/paid.sql", "refunds.sql", "pyproject.toml", "labels.csv"),
    *("manifest.json", "invarium.json", "CLAUDE.md", ".pre-commit-config.yaml", ".mcp.json", "log.jsonl"),
    *("compiled.json", "target/manifest.json", "orders.csv"),
    *(".inner/cases.csv", ".inner/cases.jsonl", ".inner/cases.yaml"),
}


@pytest.fixture(scope="module")
def project():
    with project_with_every_format() as made:
        yield made


def told(ran):
    return ran.stdout + ran.stderr


@pytest.mark.parametrize("name", FORMATS)
def test_a_bom_and_crlf_change_nothing(project, name):
    text = FORMATS[name][0]
    clean = read_as(project, name, text.encode())
    assert "error:" not in clean.stderr
    assert clean.exit_code == 0 or not name.startswith(".inner")
    assert read_as(project, name, text.replace("\n", "\r\n").encode("utf-8-sig")) == clean


@pytest.mark.parametrize("name", FORMATS)
def test_what_powershell_redirects_is_named(project, name):
    assert "Save it as UTF-8" in told(read_as(project, name, FORMATS[name][0].encode("utf-16")))


def test_every_format_of_ours_has_a_version():
    assert set(FORMATS) - set(VERSIONED) == UNVERSIONED


@pytest.mark.parametrize("name", VERSIONED)
def test_a_newer_version_asks_for_an_upgrade_and_not_for_its_new_key(project, name):
    text = VERSION.sub(r"\g<1>2", FORMATS[name][0], count=1)
    text = f"{text}novelty: 1\n" if name.endswith(".yaml") else text.replace("{", '{"novelty": 1, ', 1)
    ran = read_as(project, name, text.encode())
    assert ran.exit_code != 0
    assert "Upgrade Invar." in told(ran) and "novelty" not in told(ran)


def test_a_newer_block_is_not_replaced_by_an_older_one():
    newer = (TESTS / "init/samples/block-1.md").read_bytes().replace(b"(v1 ", b"(v2 ")
    with project_with_every_format() as project:
        project.write({"CLAUDE.md": newer})
        ran = project.invar("init", "--yes")
        assert (ran.exit_code, "Upgrade Invar" in ran.stderr) == (2, True)
        assert (project.root / "CLAUDE.md").read_bytes() == newer


def test_an_unknown_dbt_adapter_is_named(project):
    manifest = json.dumps(DBT_MANIFEST)
    assert "dialect" not in read_as(project, "manifest.json", manifest.encode()).stdout
    ran = read_as(project, "manifest.json", manifest.replace("postgres", "abacus").encode())
    assert "'abacus' is not a known dialect" in ran.stdout


def test_a_list_in_place_of_a_table_is_named_each_time(project):
    read_as(project, "manifest.json", json.dumps(DBT_MANIFEST).encode())
    ran = read_as(project, "manifest.json", json.dumps(DBT_MANIFEST | {"nodes": []}).encode())
    assert "nodes: expected a table, got []" in ran.stderr


def test_damaged_traces_are_left_out_of_the_page(project):
    name = ".invar/traces/latest.json"
    traces = json.loads(FORMATS[name][0])
    next(iter(traces["tests"].values()))[0]["gaps"] = [None]
    ran = read_as(project, name, json.dumps(traces).encode())
    assert ran.exit_code == 1
    assert "gaps[0]: expected text" in ran.stderr and "left out" in ran.stderr


@pytest.mark.parametrize("file", ["\ud800", "a" * 300], ids=["surrogate", "long"])
def test_a_merged_report_may_name_an_impossible_file(project, file):
    report = json.loads(FORMATS["report.json"][0])
    report["issues"][0]["location"]["file"] = file
    assert read_as(project, "report.json", json.dumps(report).encode()).exit_code == 1


def test_a_number_too_large_for_a_float_is_named(project):
    report = json.loads(FORMATS["report.json"][0])
    report["checks"][0]["seconds"] = 10**400
    ran = read_as(project, "report.json", json.dumps(report).encode())
    assert (ran.exit_code, "checks[0].seconds" in ran.stderr) == (2, True)


@pytest.mark.parametrize("name", ["a\0b", "\ud800"], ids=ascii)
def test_a_name_that_no_file_can_have(tmp_path, name):
    with pytest.raises(UsageError) as raised:
        read_text(tmp_path / name)
    assert raised.value.code == "unreadable"


def test_a_section_survives_a_pipe_under_a_windows_code_page(sandbox):
    sandbox.write({"guide.md": "# Guide\n\nThe café, or 咖啡馆.\n"})
    assert "The café, or 咖啡馆." in sandbox.invar("doc", "read", "guide.md", "guide", PYTHONIOENCODING="cp1252").stdout


def test_a_space_after_an_expected_result_is_shown(sandbox):
    sandbox.write({"core/one.py": '"""\n>>> 1\n1 \n"""\n', "invar.toml": '[guard]\nskip_verifiers = ["mypy"]\n'})
    (issue,) = sandbox.invar("guard", "--all", "--json").issues("doctest_failed")
    assert "expected: '1 '\nactual: '1'" in issue["message"]
