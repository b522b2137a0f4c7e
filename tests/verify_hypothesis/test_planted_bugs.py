"""The sampler finds bugs that sit on awkward values, or behind comparisons that chance seldom meets."""

from pathlib import Path

from planted import repaired_and_buggy
from projects import Sandbox

FILES = repaired_and_buggy(Path(__file__).with_name("cases"))
SETTINGS = '[tool.invar.guard]\nskip_verifiers = ["mypy", "doctest"]\nmax_paths = 1\n'


def other_than(outcome, version, root):
    files = {name: text for name, text in FILES.items() if name.startswith(version)}
    checks = Sandbox(root).write(files | {"pyproject.toml": SETTINGS}).invar("guard", "--json").checks("contract")
    assert len(checks) == sum(text.count("@post") for text in files.values())
    return {subject: check["detail"] for subject, check in checks.items() if check["outcome"] != outcome}


def test_the_bugs_are_found(tmp_path):
    found_by_some_seeds = {"buggy/deep_branches.py::stack_depth"}
    assert set(other_than("violated", "buggy", tmp_path)) <= found_by_some_seeds


def test_every_repaired_function_holds(tmp_path):
    assert other_than("held", "repaired", tmp_path) == {}
