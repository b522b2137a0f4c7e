from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from invar_core import Issue, Report, Severity
from invar_reports import junit
from sample_reports import HELD, HOSTILE, INCOMPLETE, PASSED, mixed, saying


def parsed(report):
    return fromstring(junit.render(report, None).encode())


def counts(report):
    return [int(parsed(report).get(name)) for name in ("tests", "failures", "errors", "skipped")]


def test_each_check_is_a_case_with_its_evidence():
    document = parsed(mixed())
    assert counts(mixed()) == [7, 3, 2, 1]
    assert '18               | "NULL" | -20' in document.find(".//testcase[@name='no_negative_totals']/failure").text
    assert document.find(".//testcase[@name='src/stats.py::load']/error").get("message") == "timed out after 5 s"
    assert "missing_doctest" in document.find("testsuite[@name='invar.run']/system-out").text


@pytest.mark.parametrize("name", INCOMPLETE)
def test_an_incomplete_run_has_an_error(name):
    assert counts(INCOMPLETE[name])[1:3] == [0, 1]


def test_a_pass_has_a_case_even_with_no_checks():
    assert counts(PASSED) == counts(Report(files_checked=3)) == [1, 0, 0, 0]


def test_blocking_issues_fail_beside_a_held_check_under_names_of_their_own():
    report = Report(checks=(HELD,), issues=(Issue("rule", Severity.BLOCK, HELD.subject, "wrong"),) * 2)
    assert counts(report) == [3, 2, 0, 0]
    assert len({case.get("name") for case in parsed(report).iter("testcase")}) == 3


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.text(st.characters(exclude_categories=())))
@example(HOSTILE)
def test_any_text_gives_well_formed_xml(text):
    assert counts(saying(text)) == [5, 1, 2, 1]
