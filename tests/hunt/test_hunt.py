import re
from pathlib import Path

import pytest

from projects import Sandbox

CASES = {case.name: case.read_text() for case in Path(__file__).with_name("cases").glob("*.py")}
QUICK = {"pyproject.toml": '[tool.invar.guard]\nskip_verifiers = ["mypy"]\nmax_examples = 30\nmax_paths = 8\n'}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = CASES | QUICK | {"keep.txt": "mine", "broken.py": "import not_there\ndef one() -> int:\n    return 1\n"}
    return Sandbox(tmp_path_factory.mktemp("hunt")).write(files)


@pytest.fixture(scope="module")
def ran(project):
    return project.invar("guard", "--hunt", "--strict", "--json")


def leads(ran):
    found = [issue for issue in ran.json["issues"] if issue["code"].startswith("likely")]
    return {issue["subject"].partition("::")[2]: issue for issue in sorted(found, key=lambda i: i["evidence"]["rank"])}


def test_it_ranks_what_was_not_meant_and_reports_one_cause_once(ran):
    assert {name: issue["code"] for name, issue in leads(ran).items()} == {
        "grade": "likely_crash",
        "mean": "likely_crash",
        "escape": "likely_law_broken",
        "normalize": "likely_law_broken",
        "gap": "likely_law_broken",
        "Span.to_pair": "likely_law_broken",
        "trim": "likely_law",
    }
    first, *_, last = leads(ran).values()
    assert (first["evidence"]["call"], last["evidence"]["contract"]) == ("grade(50)", ["@idempotent"])


def test_it_fails_nothing_harms_nothing_and_says_what_it_left_out(project, ran):
    assert ran.exit_code == 0, ran.stdout
    assert (project.root / "keep.txt").read_text() == "mine"
    checks = {name.partition("::")[2]: check for name, check in ran.checks("hunt").items()}
    assert "_private" not in checks
    assert {checks[name]["outcome"] for name in ("refuses", "documented", "asserts")} == {"held"}
    for name, reason in {"wipes": "stopped", "untyped": "annotation", "one": "not_there", "dies": "", "at": ""}.items():
        assert checks[name]["outcome"] == "skipped" and reason in checks[name]["detail"], checks[name]


def test_each_offered_contract_makes_the_guard_find_the_bug(ran, sandbox):
    source = "from invar_runtime import *\n" + CASES["found.py"]
    bugs = {name: issue for name, issue in leads(ran).items() if issue["code"] != "likely_law"}
    for name, issue in bugs.items():
        indent, word = re.search(rf"^( *)def ({name.split('.')[-1]})\(", source, re.MULTILINE).groups()
        lines = "".join(f"{indent}{line}\n" for line in issue["evidence"]["contract"])
        source = source.replace(f"{indent}def {word}(", f"{lines}{indent}def {word}(")
    kept = sandbox.write({"found.py": source} | QUICK).invar("guard", "--json")
    errors = {issue["subject"]: issue["code"] for issue in kept.json["issues"] if issue["severity"] == "block"}
    codes = {"likely_crash": "undeclared_exception", "likely_law_broken": "law_broken"}
    assert errors == {f"found.py::{name}": codes[issue["code"]] for name, issue in bugs.items()}
