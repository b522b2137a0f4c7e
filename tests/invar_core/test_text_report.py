from pathlib import Path

from invar_core import Basis, Check, Issue, Location, Metric, Outcome, Report, Severity, Table
from invar_core.reporters.text import render

HELD = tuple(Check(f"a.py::f{n}", "contract", Outcome.HELD, Basis.SAMPLED) for n in range(9))
LAYERS = Table("Layers", ("layer",), (("mypy",),), is_detail=True)


def text(*, verbose=False, **parts):
    return render(Report(**parts), Path.cwd(), verbose=verbose)


def issues(code, severity, count=1, **evidence):
    return tuple(Issue(code, severity, "a.py", f"number {n}", Location("a.py", n + 1), evidence) for n in range(count))


def test_a_clean_run_is_three_lines_that_name_what_was_skipped_and_the_next_step():
    skipped = tuple(Check(f"b.py::g{n}", "behaviour", Outcome.SKIPPED, detail=f"reason {n}") for n in range(2))
    parts = {"checks": HELD + skipped, "tables": (LAYERS,), "notes": ("Left out: tests.", "Next: commit.")}
    assert text(**parts, metrics=(Metric("score", "Score", 0, "%", 100),)).splitlines() == [
        "skipped b.py::g0, b.py::g1 (behaviour). --verbose gives the reasons. Score: 0%. Left out: tests.",
        "Next: commit.",
        "PASSED: 9 held, 2 skipped.",
    ]
    whole = text(**parts, verbose=True)
    assert all(part in whole for part in ("held a.py::f8: contract (sampled)", "reason 1", "Layers"))


def test_declared_changes_lead_and_then_the_worst():
    declared = issues("declared", Severity.INFO, 6, is_declared=True, columns=["was", "now"], rows=[[10, 15]])
    found = issues("mild", Severity.INFO) + issues("doubt", Severity.WARN) + issues("wrong", Severity.BLOCK)
    gap = Check("c.py", "types", Outcome.UNCHECKED, detail="it timed out")
    shown = text(checks=(*HELD, gap), issues=found + declared)
    places = [shown.index(part) for part in ("10   15", "wrong", "unchecked c.py (types): it timed", "doubt", "mild")]
    assert places == sorted(places)
    assert (shown.count("info declared"), shown.count("held")) == (6, 1)


def test_findings_of_one_code_fold_but_edits_do_not():
    found = issues("wrong", Severity.BLOCK, 50) + issues("rare", Severity.BLOCK, 4)
    found += issues("preview", Severity.INFO, 7, is_edit=True)
    shown = text(issues=found)
    assert [shown.count(part) for part in (": error wrong", ": error rare", ": info preview")] == [3, 4, 7]
    assert "47 more of error wrong: a.py:4, a.py:5, a.py:6 and 44 more." in shown
    assert text(issues=found, verbose=True).count(": error wrong") == 50


def test_every_unchecked_check_is_named_or_counted():
    alike = [Check(f"f{n}", "contract", Outcome.UNCHECKED, detail="no engine") for n in range(10)]
    apart = [Check(f"g{n}", "types", Outcome.UNCHECKED, detail=f"cause {n}") for n in range(8)]
    shown = text(checks=(*alike, *apart))
    assert shown.startswith("unchecked f0, f1, f2 and 7 more (contract): no engine\n")
    assert "cause 4\nunchecked 3 more (types)" in shown
    assert "INCOMPLETE: 18 unchecked." in shown.splitlines()[-1]


def test_every_checking_command_has_verbose(host, shop, sandbox):
    assert host("audit").stdout == "PASSED: 1 held.\n"
    assert host("audit", "--verbose", "--output", "a.txt").stdout.startswith("held ")
    assert (sandbox.root / "a.txt").read_text().startswith("held ")
