import random
from pathlib import Path

import pytest

from invar_core import Context, Kernel, Outcome, UsageError
from invar_python.command import GuardRequest, guard
from invar_python.static.findings.baseline_file import NAME, Entry, read_baseline, write_baseline

pytestmark = pytest.mark.zoned

SAMPLE = (Path(__file__).parent / "samples/baseline-1.jsonl").read_text(encoding="utf-8")
OLD = "def f():\n    print(1)\n"


@pytest.fixture
def run(sandbox):
    def guarded(files=None, *paths, static=True, **flags):
        kernel = Kernel(sandbox.write(files or {}).root)
        return guard(GuardRequest(path=paths, static=static, **flags), Context(kernel=kernel, base=kernel.root))

    return guarded


def codes(report):
    return [issue.code for issue in report.issues]


def figure(report, name):
    return next(metric.value for metric in report.metrics if metric.name == f"baseline_{name}")


def test_only_new_findings_fail(run):
    before = run({"core/a.py": OLD})
    assert run(update_baseline=True, strict=True).exit_code == 0
    moved = run({"core/a.py": "X = 1\n\n\n" + OLD}, strict=True, verbose=True)
    assert (moved.exit_code, figure(moved, "hidden"), figure(moved, "stale")) == (0, len(before.issues), 0)
    assert len(moved.tables[0].rows) == len(before.issues)
    assert codes(run({"core/a.py": OLD + "    print(1)\n"})) == ["impure_call"]
    elsewhere = run({"core/a.py": "def f():\n    return 1\nprint(1)\n"})
    assert (codes(elsewhere), figure(elsewhere, "stale")) == (["impure_call"], 1)


def test_a_long_file_may_shrink_but_not_grow(run):
    run({"invar.toml": "[guard]\nmax_file_lines = 10", "a.py": "X = 1\n" * 14}, update_baseline=True)
    for lines, expected in [(14, []), (12, []), (9, []), (15, ["file_size"])]:
        assert codes(run({"a.py": "X = 1\n" * lines})) == expected


def test_a_project_total_may_not_grow(run):
    escape = "print(1)  # @invar:allow impure_call: why\n"
    assert run({"core/a.py": escape * 17}, update_baseline=True).exit_code == 0
    assert "escape_hatch_budget" in codes(run({"core/b.py": escape}))


def test_an_update_replaces_only_what_it_checked(sandbox, run):
    def files():
        return {entry.file for entry in read_baseline(sandbox.root) if entry.rule == "impure_call"}

    run({f"core/{name}.py": OLD for name in "abcd"}, update_baseline=True)
    (sandbox.root / "core/d.py").unlink()
    run({"core/a.py": "", "core/b.py": "", "core/c.py": "def ("}, "core/a.py", update_baseline=True)
    assert files() == {"core/b.py", "core/c.py", "core/d.py"}
    assert run(update_baseline=True).exit_code == 3
    assert files() == {"core/c.py"}


def test_type_errors_are_accepted_and_outlive_a_static_run(sandbox, run):
    files = {"a.py": "X: int = ''\n"}
    report = run(files, static=False, update_baseline=True)
    outcomes = {(check.subject.partition("::")[0], check.kind): check.outcome for check in report.checks}
    assert outcomes["a.py", "types"] == Outcome.SKIPPED
    run(update_baseline=True)
    assert [entry.rule for entry in read_baseline(sandbox.root)] == ["type_error"]
    report = run({"a.py": "Z = 1\nX: int = ''\nY: str = 1\n"}, "a.py", static=False)
    assert [issue.location.line for issue in report.issues] == [3]


def test_refutations_are_accepted_until_something_else_breaks(sandbox, run):
    source = "'>>> 1'\nfrom invar_runtime import post\n@post(lambda result: result > 0)\n"
    source += "def f(n: int) -> int:\n    '>>> f(1)'\n    return n\n"
    settings = "[guard]\nskip_verifiers = ['mypy']\nmax_examples = 10\nmax_paths = 2"
    report = run({"a.py": source, "invar.toml": settings}, static=False, update_baseline=True)
    assert (report.exit_code, report.summary.held, figure(report, "hidden")) == (0, 0, 3)
    run(update_baseline=True)
    assert len(read_baseline(sandbox.root)) == 3
    # Another call breaks the same clause.
    assert codes(run({"a.py": source.replace("return n", "return n if n > 0 else 7 + n")}, static=False)) == []
    assert codes(run({"a.py": source.replace("return n", "return 1 // abs(n) + 1")}, static=False)) == [
        "undeclared_exception"
    ]
    report = run({"a.py": source.replace("return n", "return abs(n) + 1").replace(">>> f", "")}, static=False)
    assert (report.exit_code, report.summary.held, figure(report, "stale")) == (0, 1, 2)


def test_a_weakening_cannot_be_accepted_there(sandbox, run):
    sandbox.write({"a.py": "X = 1\n"}).commit()
    report = run({"a.py": "X = 1  # type: ignore\n"}, base="HEAD", update_baseline=True)
    assert codes(report) == ["escape_added"] and not read_baseline(sandbox.root)


def test_the_sample_reads_however_it_is_saved_and_is_written_back(sandbox):
    sandbox.write({NAME: ("\ufeff" + SAMPLE.replace("\n", "\r\n\r\n")).encode()})
    write_baseline(sandbox.root, reversed(read_baseline(sandbox.root)))
    assert (sandbox.root / NAME).read_text(encoding="utf-8") == SAMPLE


def test_any_text_survives_the_file(sandbox):
    chance = random.Random(0)
    texts = ["".join(chance.choices('a"\\\n\r\u2028\x85é<=\udc80', k=8)) for _ in range(200)]
    entries = [Entry(*chance.sample(texts, 4), chance.randrange(3)) for _ in texts]
    write_baseline(sandbox.root, entries)
    assert read_baseline(sandbox.root) == sorted(entries)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SAMPLE + "<<<<<<< HEAD\n", ":4 has a merge conflict"),
        (SAMPLE.replace(": 1}", ": 2}"), "Upgrade Invar"),
        (SAMPLE[:-9], ":3 is damaged"),
        (SAMPLE.replace("12", '"12"'), ":2 is damaged"),
        (SAMPLE + "[1]\n", ":4 is damaged"),
        ("", "no line with its version"),
        (SAMPLE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(sandbox, run, text, words):
    before = (sandbox.write({NAME: text}).root / NAME).read_bytes()
    with pytest.raises(UsageError, match=words):
        run({"a.py": ""}, update_baseline=True)
    assert (sandbox.root / NAME).read_bytes() == before


def test_no_tool_can_update_the_baseline(sandbox):
    tools = sandbox.invar("tools", "--json").stdout
    assert "contracts_only" in tools
    assert "update_baseline" not in tools


def test_mutation_enabled_with_nothing_to_mutate_does_not_pass(run):
    report = run({"invar.toml": "[guard]\nmutation_enabled = true", "a.py": ""}, static=False)
    assert [check.kind for check in report.checks if check.outcome == Outcome.UNCHECKED] == ["mutation"]


def test_static_text_has_one_line_for_the_skipped_contracts(sandbox):
    source = "from invar_runtime import pre\n" + "".join(f"@pre(lambda n: n)\ndef {f}(n): return n\n" for f in "fghi")
    text = sandbox.write({"a.py": source, "invar.toml": "[exempt.dead_param]\npatterns = []"}).invar(
        "guard", "--static"
    )
    assert [line.partition(". ")[0] for line in text.stdout.split("\n") if line.startswith("skipped")] == [
        "skipped 4 checks (contract): --static runs no code"
    ]
    assert "settings_ignored" not in text.stdout


def test_accents_match_however_they_are_composed(sandbox, run):
    run({"core/café.py": OLD}, update_baseline=True)
    (sandbox.root / "core/café.py").rename(sandbox.root / "core/cafe\u0301.py")
    assert codes(run()) == []
