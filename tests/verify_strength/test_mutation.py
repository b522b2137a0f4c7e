"""`invar guard --mutation`, on functions whose names say what their checks deserve."""

import doctest
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from projects import Sandbox

CASES = Path(__file__).parent / "cases/mutation"
SETTINGS = "[guard]\nmax_examples = 20\nmax_paths = 16\n"
NAMED = [
    (file.name, name)
    for file in sorted(CASES.glob("*.py"))
    for name in re.findall(r"def ((?:tight|loose)_\w+)", file.read_text(encoding="utf-8"))
]
DOUBLE = """
from invar_runtime import post

@post(lambda result, n: {promise})
def double(n: int) -> int:
    return n * 2
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = shutil.copytree(CASES, tmp_path_factory.mktemp("mutation") / "project")
    return Sandbox(root).write({"invar.toml": SETTINGS})


@pytest.fixture(scope="module")
def stamps(project):
    return {file: file.stat().st_mtime_ns for file in project.root.iterdir()}


@pytest.fixture(scope="module")
def ran(project, stamps):
    return project.invar("guard", "--mutation", "--json")


def short(subject):
    return re.split(r"::|\.", subject)[-1]


def check_of(ran, name):
    (check,) = (each for subject, each in ran.checks("mutation").items() if short(subject) == name)
    return check


def rows(ran):
    (table,) = (each for each in ran.json["tables"] if each["title"] == "Mutation")
    return {short(row[0]): dict(zip(table["columns"], row, strict=True)) for row in table["rows"]}


def survivors(ran, name):
    return [each["evidence"] for each in ran.issues("mutant_survived") if short(each["subject"]) == name]


@pytest.mark.parametrize(("file", "name"), NAMED)
def test_each_function_gets_the_verdict_in_its_name(ran, file, name):
    row = rows(ran)[name]
    if name.startswith("tight"):
        assert (check_of(ran, name)["outcome"], row["score"]) == ("held", 100), survivors(ran, name)
    else:
        assert check_of(ran, name)["outcome"] == "violated"
        assert row["score"] < 80
        assert len(survivors(ran, name)) == row["survived"] > 0


def test_a_low_score_fails_the_run_and_the_totals_add_up(ran):
    metrics = {each["name"]: each["value"] for each in ran.json["metrics"]}
    fates = ("killed", "timeout", "survived", "error", "indistinguishable")
    assert ran.exit_code == 1
    assert "loose_discount" in {short(each["subject"]) for each in ran.issues("mutation_score_low")}
    assert metrics["mutation_total"] == sum(row[fate] for row in rows(ran).values() for fate in fates)
    scored = metrics["mutation_total"] - metrics["mutation_indistinguishable"]
    assert metrics["mutation_score"] == 100 * (metrics["mutation_killed"] + metrics["mutation_timeout"]) // scored


def test_no_file_is_written(ran, project, stamps):
    assert {file: file.stat().st_mtime_ns for file in project.root.iterdir() if file.name != ".invar"} == stamps


def ending_of(call, names):
    try:
        return f"returns {eval(call, names)!r}"
    except Exception as error:
        return f"raises {type(error).__name__}"


@pytest.mark.parametrize("name", ["loose_discount", "loose_by_doctests", "loose_generator", "loose_raising"])
def test_a_survivors_diff_applies_and_its_call_differs_as_reported(ran, tmp_path, name):
    original = runpy.run_path(str(CASES / "plain.py"))
    for evidence in survivors(ran, name):
        file = shutil.copy(CASES / "plain.py", tmp_path)
        subprocess.run(["git", "apply"], input=evidence["diff"].encode(), cwd=tmp_path, check=True)
        mutant = runpy.run_path(file)
        assert ending_of(evidence["call"], original) == evidence["original"] != evidence["mutant"]
        assert ending_of(evidence["call"], mutant) == evidence["mutant"]
        for names, failures in ((original, 0), (mutant, 1)):
            test = doctest.DocTestParser().get_doctest(evidence["doctest"], names, name, None, 0)
            assert doctest.DocTestRunner(verbose=False).run(test, out=lambda _: None).failed == failures


def test_a_changed_argument_is_a_difference(ran):
    found = {(each["call"], each["original"], each["mutant"]) for each in survivors(ran, "loose_in_place")}
    assert ("loose_in_place([])", "leaves `items` as [1]", "leaves `items` as []") in found


def test_an_equivalent_mutant_is_counted_apart(ran):
    row = rows(ran)["tight_with_an_equivalent"]
    assert (row["indistinguishable"], row["survived"]) == (1, 0)


def test_a_difference_that_sampling_misses_is_solved_for(ran):
    assert any("== 1000004" in each["diff"] for each in survivors(ran, "loose_needle"))


@pytest.mark.parametrize("name", ["tight_loop", "tight_loop_in_c"])
def test_an_endless_mutant_times_out(ran, name):
    assert rows(ran)[name]["timeout"] >= 1


@pytest.mark.parametrize(
    ("name", "outcome", "reason"),
    [
        ("nothing_to_mutate", "skipped", "nothing to mutate"),
        ("without_checks", "skipped", "no contract"),
        ("not_to_be_called", "skipped", "too costly"),
        ("already_broken", "unchecked", "contract check is violated"),
        ("writes_if_mutated", "unchecked", "tried to write a file"),
    ],
)
def test_what_cannot_be_scored_says_why(ran, name, outcome, reason):
    check = check_of(ran, name)
    assert check["outcome"] == outcome
    assert reason in check["detail"]


def test_a_rerun_comes_from_the_cache(ran, project):
    again = project.invar("guard", "--mutation", "--json")
    assert all(check_of(again, name)["cached"] for _, name in NAMED)
    assert (again.json["issues"], rows(again)) == (ran.json["issues"], rows(ran))


def test_the_setting_reuses_a_plain_runs_inputs_and_sees_a_stronger_contract(sandbox):
    sandbox.write({"invar.toml": SETTINGS, "a.py": DOUBLE.format(promise="result == n * 2")})
    assert not sandbox.invar("guard", "--json").checks("mutation")
    ran = sandbox.invar("guard", "--mutation", "--json")
    assert (ran.exit_code, ran.checks("contract")["a.py::double"]["cached"]) == (0, True)
    assert check_of(ran, "double")["outcome"] == "held"

    as_saved_on_windows = "\ufeff" + DOUBLE.format(promise="True").replace("\n", "\r\n")
    sandbox.write({"invar.toml": SETTINGS + "mutation_enabled = true", "a.py": as_saved_on_windows.encode()})
    assert "-    return n * 2\n  +    return n * 3" in sandbox.invar("guard").stdout
    assert sandbox.invar("guard", "--static", "--json").checks("mutation")["project"]["outcome"] == "skipped"


def test_a_function_that_outlasts_mutation_timeout_is_unchecked(sandbox):
    sandbox.write({"invar.toml": SETTINGS + "mutation_timeout = 1e-6", "a.py": DOUBLE.format(promise="result != 1")})
    ran = sandbox.invar("guard", "--mutation", "--json")
    assert ran.exit_code == 3
    assert "mutation_timeout" in check_of(ran, "double")["detail"]


def test_a_project_without_checks_does_not_pass_but_a_change_without_any_does(sandbox):
    sandbox.write({"invar.toml": SETTINGS, "a.py": "A = 1\n", "b.py": "B = 1\n"}).commit()
    ran = sandbox.invar("guard", "--mutation", "--coverage", "--json")
    assert {ran.checks(kind)["project"]["outcome"] for kind in ("mutation", "coverage")} == {"unchecked"}
    assert sandbox.write({"b.py": "B = 2\n"}).invar("guard", "--changed", "--mutation", "--coverage").exit_code == 0
