import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_core import (
    Basis,
    Check,
    Issue,
    Location,
    Outcome,
    Report,
    Severity,
    Status,
    UsageError,
    digest,
    structure,
    unstructure,
)
from invar_core.reporters import json as json_format
from invar_core.reporters import text as text_format

SAMPLE = (Path(__file__).parent / "samples/report-schema-1.json").read_text()
seeded = settings(derandomize=True, max_examples=50, deadline=None, database=None)
words = st.text(max_size=8)
checks = st.builds(
    lambda subject, outcome: Check(subject, "kind", outcome, Basis.SAMPLED if outcome == Outcome.HELD else None),
    words,
    st.sampled_from(Outcome),
)
issues = st.builds(Issue, words, st.sampled_from(Severity), words, words, st.none() | st.builds(Location, words))
reports = st.builds(
    Report, checks=st.lists(checks, min_size=1, max_size=3).map(tuple), issues=st.lists(issues, max_size=2).map(tuple)
)


def test_a_stored_report_reads_and_writes_unchanged():
    document = json.loads(SAMPLE)
    assert Report.from_dict(document).to_dict() == document | {
        "shard": None,
        "tables": [table | {"is_detail": False} for table in document["tables"]],
        "summary": document["summary"] | {"warned": 0},
    }
    assert Report.from_dict(document | {"added_later": 1, "status": "passed"}).status == Status.FAILED


def test_checking_nothing_is_no_pass():
    assert Report().exit_code == 3
    with pytest.raises(ValueError, match="basis"):
        Check("f", "contract", Outcome.HELD)


def test_a_violation_is_shown_beside_other_findings_in_its_file(tmp_path):
    other = Issue("long", Severity.BLOCK, "a.py::g", "too long")
    report = Report(checks=(Check("a.py::f", "contract", Outcome.VIOLATED),), issues=(other,))
    assert "violated a.py::f" in text_format.render(report, tmp_path)


def test_json_is_strict(tmp_path):
    report = Report(issues=(Issue("odd", Severity.INFO, "f", "", evidence={"result": [float("nan")]}),))
    assert json.loads(json_format.render(report, tmp_path))["issues"][0]["evidence"] == {"result": ["nan"]}


@pytest.mark.parametrize(
    ("other", "exit_code"),
    [
        (SAMPLE, 1),
        ('\ufeff{"schema": 1, "checks": [], "files_checked": 2}\r\n', 0),
        ('{"schema": 1, "checks": []}', 3),
        (json.dumps(Report(issues=(Issue("odd", Severity.WARN, "f", ""),)).to_dict()), 3),
        ('{"schema": 2, "checks": []}', 2),
        ('{"schema": 1, "checks": [{"subject": "f", "kind": "k", "outcome": "fine"}]}', 2),
        ('{"schema": 1, "status": "error"}', 2),
        ("[" * 100_000, 2),
    ],
    ids=lambda value: str(value)[:30],
)
def test_merging_with_a_pass(host, sandbox, other, exit_code):
    sandbox.write({"pass.json": json.dumps(Report(files_checked=1).to_dict()), "other.json": other})
    assert host("merge", "pass.json", "other.json").exit_code == exit_code


@seeded
@given(reports)
def test_any_report_survives_json_and_prints_safely(report):
    assert Report.from_dict(json.loads(json_format.render(report, Path.cwd()))) == report
    assert not set(text_format.render(report, Path.cwd())) & set("\x1b\r\x08\x9b")


@seeded
@given(st.lists(reports, min_size=1, max_size=3))
def test_joined_reports_have_the_worst_verdict(parts):
    order = [Status.PASSED, Status.INCOMPLETE, Status.FAILED]
    assert Report.combine(parts).status == max((part.status for part in parts), key=order.index)


@seeded
@given(st.lists(st.text("1:", max_size=3), max_size=3), st.lists(st.text("1:", max_size=3), max_size=3))
def test_digests_keep_boundaries(first, second):
    assert (digest(*first) == digest(*second)) == (first == second)


@seeded
@given(st.data(), st.sampled_from([None, True, 1, 1.5, "held", "HELD", [], {}, [1]]))
def test_the_short_cut_agrees_with_cattrs(data, value):
    document = json.loads(SAMPLE) | {"series": []}
    record = data.draw(st.sampled_from([*document["checks"], *document["issues"], *document["metrics"]]))
    record[data.draw(st.sampled_from(sorted(record)))] = value
    document["tables"] = []
    try:
        expected = structure(document, Report, ignore_unknown=True)
    except UsageError:
        with pytest.raises(UsageError):
            Report.from_dict(document)
    else:
        assert Report.from_dict(document).to_dict() == unstructure(expected)
