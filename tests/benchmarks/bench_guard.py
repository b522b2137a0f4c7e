"""`invar guard` against invar-tools on the contract cases, which are model-written and model-labelled."""

import ast
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import OUR_BIN, ROOT, RUNS, Row, median_seconds, peer_bin, progress, report, run, speedup

PEER = "invar-tools==1.21.3"
CASES = ROOT / "tests/end_to_end/cases/contracts"
BUGGY = {file.name for file in CASES.glob("buggy/*.py")}
CORRECT = {file.name for file in CASES.glob("correct/*.py")}
# The peer stalls for minutes on the recursive type, and has no limit for the endless loop.
STALLING = ("category_tree.py", "loan_term.py")
# After any static error the peer skips its verifiers.
PEER_SETTINGS = '[tool.invar.guard.severity_overrides]\nmissing_contract = "off"\nimpure_call = "off"\n'
LONG_FILE = 30
FUNCTION = """

@pre(lambda cents: cents >= 0)
@post(lambda result, cents: 0 <= result <= cents + {number})
def share_{number}(cents: int) -> int:
    '''
    >>> share_{number}(0)
    {number}
    '''
    return {half} + {number}
"""


def our_project(folder, *, without=()):
    shutil.copytree(CASES, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", *without))
    (folder / "invar.toml").write_text('[guard]\ncore_paths = ["."]\n', encoding="utf-8")
    return folder


def peer_project(folder):
    """The peer verifies only what lies in a core path, and its lambda contracts come from deal."""
    core = folder / "src/core"
    core.mkdir(parents=True)
    for case in CASES.glob("*/*.py"):
        if case.name not in STALLING:
            source = case.read_text(encoding="utf-8").replace("from invar_runtime import", "from deal import")
            (core / case.name).write_text(source, encoding="utf-8")
    (folder / "pyproject.toml").write_text(PEER_SETTINGS, encoding="utf-8")
    return folder


def our_guard(project):
    return run(OUR_BIN, "invar", "guard", "--json", cwd=project, exit_code=1)


def peer_guard(project):
    done = run(peer_bin(PEER), "invar", "guard", "--all", cwd=project, exit_code=1)
    result = json.loads(done.stdout)
    if "skipped" in (result["crosshair"]["status"], result["property_tests"]["status"]):
        sys.exit(f"{PEER} skipped a verifier, so its time would mean nothing:\n{done.stdout[:2000]}")
    return done


def checks_of(done, kind):
    return [check for check in json.loads(done.stdout)["checks"] if check["kind"] == kind]


def file_name(check):
    return Path(check["subject"].partition("::")[0]).name


def our_verdicts(done):
    """The files with a violated contract, and those in which every contract held."""
    outcomes = defaultdict(set)
    for check in checks_of(done, "contract"):
        outcomes[file_name(check)].add(check["outcome"])
    refuted = {name for name, seen in outcomes.items() if "violated" in seen}
    return refuted, {name for name, seen in outcomes.items() if seen == {"held"}}


def refuted_by_peer(done):
    result = json.loads(done.stdout)
    failures = [failure["file_path"] for failure in result["property_tests"]["failures"]]
    return {Path(file).name for file in result["crosshair"]["failed"] + failures}


def edit_one_function(file):
    """Add a harmless statement before the last one of the first contracted function."""
    source = file.read_text(encoding="utf-8")
    functions = (
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    function = next(node for node in functions if any("post(" in ast.unparse(each) for each in node.decorator_list))
    last = function.body[-1]
    lines = source.splitlines(keepends=True)
    lines.insert(last.lineno - 1, f"{' ' * last.col_offset}_ = 0\n")
    file.write_text("".join(lines), encoding="utf-8")


def rerun_after_edit(project, file):
    edit_one_function(file)
    done = our_guard(project)
    if all(check["cached"] for check in checks_of(done, "contract") if file_name(check) == file.name):
        sys.exit(f"{file.name} was edited, but not verified again")
    return done


def rerun_in_long_file(folder):
    """The cold run, the run after one edit, and the functions that were searched again. Every fifth calls the first."""
    functions = (
        FUNCTION.format(number=number, half="share_0(cents)" if number and number % 5 == 0 else "cents // 2")
        for number in range(LONG_FILE)
    )
    folder.mkdir()
    (folder / "invar.toml").touch()
    (file := folder / "shares.py").write_text("from invar_runtime import post, pre\n" + "".join(functions))
    cold = run(OUR_BIN, "invar", "guard", "--json", cwd=folder)
    edit_one_function(file)
    done = run(OUR_BIN, "invar", "guard", "--json", cwd=folder)
    checks = checks_of(done, "contract") + checks_of(done, "doctest")
    return cold, done, {check["subject"].partition("::")[2] for check in checks if not check["cached"]}


def long_file_row(cold, edited, searched):
    wanted = {f"share_{number}" for number in range(0, LONG_FILE, 5)}
    shown = f"{cold.seconds:.2f} s, {LONG_FILE} checked", f"{edited.seconds:.2f} s, {len(searched)} checked"
    return Row(
        f"One edit in a file of {LONG_FILE}", *shown, "", f"it and its {len(wanted) - 1} callers", searched == wanted
    )


def require_every_layer(done):
    for kind in ("types", "doctest", "contract"):
        checked = {file_name(check) for check in checks_of(done, kind) if check["outcome"] in ("held", "violated")}
        if left_out := (BUGGY | CORRECT).difference(checked, STALLING):
            sys.exit(f"The cold run is to be timed in full, but these got no {kind} check: {sorted(left_out)}")


def measure(scratch):
    progress("an untimed run, which compiles our bytecode")
    require_every_layer(our_guard(our_project(scratch / "untimed", without=STALLING)))
    runs = defaultdict(list)
    # Every cold run has a new folder, so it finds no cache. The tools take turns, so that a busy moment falls on both.
    for turn in range(RUNS):
        progress(f"round {turn + 1} of {RUNS}")
        theirs = peer_project(scratch / f"peer-{turn}")
        runs["peer cold"].append(peer_guard(theirs))
        runs["peer rerun"].append(peer_guard(theirs))
        ours = our_project(scratch / f"ours-{turn}", without=STALLING)
        runs["cold"].append(our_guard(ours))
        runs["rerun"] += [our_guard(ours) for _ in range(3)]
        runs["all cases"].append(our_guard(our_project(scratch / f"all-{turn}")))
    progress("editing each correct function in turn, since those use up their whole budget")
    runs["edit"] = [rerun_after_edit(ours, file) for file in sorted(ours.glob("correct/*.py"))]
    return runs


def accuracy_rows(runs):
    """A case counts for us only if every run got it right, and for the peer if any did."""
    refuted, held = (set.intersection(*sets) for sets in zip(*map(our_verdicts, runs["all cases"]), strict=True))
    if wrong := (BUGGY - refuted) | (CORRECT - held):
        progress(f"wrong or missing verdicts: {', '.join(sorted(wrong))}")
    by_peer = set().union(*map(refuted_by_peer, runs["peer cold"]))
    peer_caught = f"{len(by_peer & BUGGY)} of {len(BUGGY.difference(STALLING))}"
    return [
        Row("Bugs caught", peer_caught, f"{len(refuted & BUGGY)} of {len(BUGGY)}", "", "all", refuted >= BUGGY),
        Row("Correct functions held", "", f"{len(held & CORRECT)} of {len(CORRECT)}", "", "all", held >= CORRECT),
    ]


def speed_rows(runs):
    seconds = {name: median_seconds(each) for name, each in runs.items()}
    cold, whole = seconds["cold"], seconds["all cases"]
    return [
        speedup("Cold run (ours with mypy)", seconds["peer cold"], cold, at_least=8),
        speedup("Rerun, nothing changed", seconds["peer rerun"], seconds["rerun"], at_least=80),
        speedup("Rerun after one edit, against our cold run", cold, seconds["edit"], at_least=4),
        Row(
            "With the two stalling cases, against our cold run",
            f"{cold:.2f} s",
            f"{whole:.2f} s",
            f"{whole - cold:+.2f} s",
            "+5 s at most",
            whole - cold <= 5,
        ),
    ]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        runs = measure(Path(scratch))
        long_file = long_file_row(*rerun_in_long_file(Path(scratch, "long")))
    return report(
        f"invar guard against {PEER} (median of {RUNS})", [*accuracy_rows(runs), *speed_rows(runs), long_file]
    )


if __name__ == "__main__":
    sys.exit(main())
