"""What follows a finding: pinning it, accepting it, and the other ways to run the comparison."""

import pytest

from version_pairs import commit_then_edit

SETTINGS = {"invar.toml": '[guard]\nskip_verifiers = ["mypy"]\nmax_paths = 4\nmax_examples = 30\n'}
TAX = "def vat(net: int, rate: int) -> int:\n    return (net * rate<< + 50|||>>) // 100\n"
BILL = """
from invar_runtime import post, pre

@pre(lambda people: people >= <<1|||2>>)
def share(people: int) -> int:
    return <<100 // people|||divmod(100, people)[0]>>

@post(lambda result: result >= <<0|||-1>>)
def owed(cents: int) -> int:
    return max(cents, <<0|||-1>>)

@post(lambda result: result >= 0)
def size(n: int) -> int:
    return <<n|||abs(n)>>
"""


def guard(project, *flags):
    return project.invar("guard", "--base", "HEAD", "--json", *flags)


def test_with_no_settings_it_fails_until_fix_has_pinned_the_change(sandbox):
    project = commit_then_edit(sandbox, {"tax.py": TAX})
    ran = project.invar("check", "--base", "HEAD", "--output", "report.md")
    assert ran.exit_code == 1
    assert "tax.py:1:1: error behaviour_changed" in ran.stdout
    assert "| function | call | before | after | declared by |" in (project.root / "report.md").read_text()
    fixed = guard(project, "--fix")
    assert ">>> vat(" in (project.root / "tax.py").read_text()
    assert (fixed.exit_code, len(fixed.issues("behaviour_declared"))) == (0, 1)


def test_fix_pins_nothing_that_a_doctest_refutes(sandbox):
    source = 'def double(n: int) -> int:\n    """\n    >>> double(1)\n    2\n    """\n    return n * <<2|||3>>\n'
    project = commit_then_edit(sandbox, {"a.py": source, **SETTINGS})
    assert guard(project, "--fix").issues("behaviour_changed")
    assert (project.root / "a.py").read_text().count(">>>") == 1


def test_a_doctest_may_expect_another_exact_value_only_if_the_code_changed(sandbox):
    def function(name, expected, body):
        example = f">>> {name}(5)  # doctest: +ELLIPSIS\n    {expected}"
        return f'def {name}(n: int):\n    """\n    {example}\n    """\n    {body}\n'

    source = function("fixed", "<<10|||15>>", "return n * <<2|||3>>") + function("bent", "<<15|||10>>", "return n * 2")
    source += function("vague", "<<10|||2...>>", "return n * <<2|||4>>")
    ran = guard(commit_then_edit(sandbox, {"a.py": source, **SETTINGS}))
    assert {issue["subject"] for issue in ran.issues("doctest_weakened")} == {"a.py::bent", "a.py::vague"}


def test_an_acceptance_fits_one_change_only(sandbox):
    project = commit_then_edit(sandbox, {"tax.py": TAX, **SETTINGS})
    [issue] = guard(project).issues("behaviour_changed")
    assert project.invar("accept", issue["evidence"]["id"], "--reason", "Rounds down").exit_code == 0
    accepted = guard(project)
    assert (accepted.exit_code, accepted.checks("behaviour")["tax.py::vat"]["outcome"]) == (0, "skipped")
    project.write({"tax.py": "def vat(net: int, rate: int) -> int:\n    return 0\n"})
    assert guard(project).issues("behaviour_changed")


def test_a_weakening_is_reported_as_that_alone_and_a_repair_passes(sandbox):
    ran = guard(commit_then_edit(sandbox, {"bill.py": BILL, **SETTINGS}))
    assert {issue["subject"] for issue in ran.issues("contract_weakened")} == {"bill.py::share", "bill.py::owed"}
    assert ran.issues("behaviour_changed") == []
    assert [issue["subject"] for issue in ran.issues("behaviour_declared")] == ["bill.py::size"]


@pytest.mark.parametrize(("flags", "outcome", "exit_code"), [((), "skipped", 0), (("--strict",), "unchecked", 3)])
def test_what_was_not_compared_counts_only_under_strict(sandbox, flags, outcome, exit_code):
    ran = guard(commit_then_edit(sandbox, {"tax.py": TAX, **SETTINGS}), "--static", *flags)
    assert (ran.checks("behaviour")["tax.py::vat"]["outcome"], ran.exit_code) == (outcome, exit_code)


def test_callers_beyond_the_first_few_are_named_as_not_compared(sandbox):
    callers = "".join(f"def caller{number}(n: int): return double(n) + {number}\n" for number in range(7))
    files = {**SETTINGS, "many.py": "def double(n: int): return <<n + n|||2 * n>>\n" + callers}
    checks = commit_then_edit(sandbox, files).invar("guard", "--base", "HEAD", "--json").checks("behaviour")
    assert [checks[f"many.py::caller{number}"]["outcome"] for number in range(7)] == ["held"] * 5 + ["skipped"] * 2
    assert "--deep compares more" in checks["many.py::caller6"]["detail"]
