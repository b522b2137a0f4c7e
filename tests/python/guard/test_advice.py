"""Advice says when --base would report the step that it offers."""

from invar_core import Remediation
from invar_dev import TemporaryProject


def report_on(files):
    with TemporaryProject(files) as project:
        return project.invar("guard", "--static", "--json").report


def test_the_wording_of_the_advice_does_not_matter():
    step = Remediation("ANY", "Do whatever.", {"n": 1})
    assert step.needing_acceptance("") == step
    assert step.needing_acceptance("a skip") == Remediation(
        "ANY", "Do whatever. Under --base, a person must accept a skip.", {"n": 1, "needs_acceptance": "a skip"}
    )


def test_a_rule_says_so_in_its_findings():
    report = report_on({"core/a.py": "import time\n\ndef now() -> float:\n    return time.time()\n"})
    needs = {issue.code: issue.remediations[0].params.get("needs_acceptance") for issue in report.issues}
    assert (needs["impure_call"], needs["missing_contract"]) == ("that setting", None)


def test_a_run_with_unchecked_code_says_so_once():
    for files, count in (({"a.py": "A = 1"}, 0), ({"a.py": b"#" * 2**23, "b.py": b"#" * 2**23}, 1)):
        assert sum("a person must accept" in note for note in report_on(files).notes) == count
