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
    source = "import time\n\ndef now() -> float:\n    return time.time()\n"
    report = report_on({"core/a.py": source, "invar.toml": '[guard]\ncore_paths = ["core"]'})
    needs = {issue.code: issue.remediations[0].params.get("needs_acceptance") for issue in report.issues}
    assert (needs["impure_call"], needs["missing_contract"]) == ("that setting", None)


def test_a_run_with_unchecked_code_says_so_once():
    for files, count in (({"a.py": "A = 1"}, 0), ({"a.py": b"#" * 2**23, "b.py": b"#" * 2**23}, 1)):
        assert sum("a person must accept" in note for note in report_on(files).notes) == count


def test_one_contract_checks_one_function_and_the_first_run_says_what_comes_next(sandbox):
    def notes(files):
        ran = sandbox.write(files).invar("guard", "--json")
        return ran.exit_code, [issue["code"] for issue in ran.json["issues"]], " ".join(ran.json["notes"])

    plain = "import os\ndef home(unused):\n    return os.environ['HOME']\n"
    exit_code, codes, said = notes({"app/core/a.py": plain, "invar.toml": "[guard]\nskip_verifiers = ['mypy']"})
    assert (exit_code, codes) == (0, []) and "No behaviour was checked" in said and "--base HEAD" in said
    contract = "from invar_runtime import post\n@post(lambda result: result >= 0)\ndef size(text: str) -> int:\n"
    exit_code, codes, said = notes({"app/core/a.py": f"{plain}{contract}    return len(text)\n"})
    assert (exit_code, codes) == (0, []) and "checks: contract 1." in said and 'core_paths = ["app/core"]' in said
