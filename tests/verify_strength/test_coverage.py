"""`invar guard --coverage`, on files whose comments mark the lines that nothing can reach."""

import shutil
from pathlib import Path

import pytest

from projects import Sandbox
from version_pairs import QUICK

CASES = Path(__file__).parent / "cases/coverage"
BROKEN = """
from invar_runtime import post

@post(lambda result: result > 0)
def same(n: int) -> int:
    return n
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = shutil.copytree(CASES, tmp_path_factory.mktemp("coverage") / "a [project]")
    return Sandbox(root).write({"invar.toml": "[guard]\nmax_examples = 20\nmax_paths = 16\n", "broken.py": BROKEN})


@pytest.fixture(scope="module")
def ran(project):
    return project.invar("guard", "--coverage", "--json")


def test_it_names_exactly_the_lines_that_nothing_reached(ran):
    marked = {
        (file.name, number)
        for file in CASES.glob("*.py")
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1)
        if line.endswith("# unreached")
    }
    issues = ran.issues("unreached_code")
    assert {(each["location"]["file"], line) for each in issues for line in each["evidence"]["lines"]} == marked
    assert {each["severity"] for each in issues} == {"info"}


def test_it_names_a_branch_between_reached_lines(ran):
    (issue,) = (each for each in ran.issues("unreached_code") if each["subject"] == "fees.py::one_way")
    assert issue["evidence"] == {"lines": [], "branches": [[19, 21]]}


def test_the_figure_counts_lines_and_branches(ran):
    (metric,) = (each for each in ran.json["metrics"] if each["name"] == "overall_branch_coverage")
    assert metric["detail"] == "17 of 22 lines, 7 of 10 branches"
    assert metric["value"] == 100 * (17 + 7) // (22 + 10)


def test_a_function_whose_contract_is_violated_is_not_measured(ran):
    outcomes = {subject: check["outcome"] for subject, check in ran.checks("coverage").items()}
    assert outcomes == {"broken.py::same": "unchecked", "fees.py": "held", "helpers.py": "held"}


def test_a_body_on_the_line_of_its_def_has_no_branch(sandbox):
    source = 'def one(): return 1\ndef two():\n    """\n    >>> two()\n    2\n    """\n    return 2 * one()\n'
    ran = sandbox.write({"a.py": source, **QUICK}).invar("guard", "--coverage", "--json")
    assert ran.checks("coverage")["a.py"]["detail"] == "100%: 2 of 2 lines, 0 of 0 branches"


def test_a_rerun_is_cached_and_leaves_no_data_file(ran, project):
    again = project.invar("guard", "--coverage", "--json")
    assert again.issues("unreached_code") == ran.issues("unreached_code")
    assert again.checks("coverage")["fees.py"]["cached"]
    assert not list(project.root.glob(".coverage*"))
