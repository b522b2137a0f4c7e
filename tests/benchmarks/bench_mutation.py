"""`invar guard --mutation` against mutmut and invar-tools, on the correct contract cases, which are model-written."""

import ast
import json
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from bench_guard import BUGGY, CASES, PEER, STALLING, checks_of, peer_project
from harness import OUR_BIN, RUNS, Row, peer_bin, progress, report, run

MUTMUT = ("mutmut==3.10.0", "deal==4.24.6", "hypothesis")
FILES = sorted(file for file in CASES.glob("correct/*.py") if file.name not in STALLING)
TARGET = 3
MUTMUT_SETTINGS = '[tool.mutmut]\nsource_paths = ["src/"]\npytest_add_cli_args_test_selection = ["tests/"]\n'
# The checks that Invar applies, as pytest tests. Failures are not shrunk, which spares most of Hypothesis's time.
MUTMUT_TESTS = """\
import asyncio, contextlib, doctest, inspect, typing
import deal
from hypothesis import HealthCheck, given, settings, strategies
import {module} as module

function = module.{name}
types = typing.get_type_hints(function)
del types["return"]
if "self" in inspect.signature(function).parameters:
    types["self"] = getattr(module, "{owner}")

def test_doctests():
    examples = doctest.DocTestParser().get_doctest({docstring!r}, vars(module), "", "", 0)
    assert not doctest.DocTestRunner().run(examples).failed

@settings(phases=["generate"], database=None, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(strategies.fixed_dictionaries({{name: strategies.from_type(each) for name, each in types.items()}}))
def test_contract(arguments):
    with contextlib.suppress(deal.PreContractError):
        result = function(**arguments)
        if inspect.iscoroutine(result):
            asyncio.run(result)
        elif inspect.isgenerator(result):
            list(result)
"""


def mutmut_project(folder):
    """mutmut leaves decorated functions alone, so each contract is applied at the end of its module."""
    for name in ("src", "tests"):
        (folder / name).mkdir(parents=True)
    (folder / "pyproject.toml").write_text(MUTMUT_SETTINGS, encoding="utf-8")
    for file in FILES:
        tree = ast.parse(file.read_text(encoding="utf-8").replace("from invar_runtime import", "from deal import"))
        ((owner, function),) = (
            (getattr(parent, "name", ""), node)
            for parent in ast.walk(tree)
            for node in ast.iter_child_nodes(parent)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.decorator_list
        )
        name = f"{owner}.{function.name}".removeprefix(".")
        applied = [f"{name} = {ast.unparse(each)}({name})\n" for each in reversed(function.decorator_list)]
        function.decorator_list = []
        (folder / "src" / file.name).write_text(f"{ast.unparse(tree)}\n{''.join(applied)}", encoding="utf-8")
        tests = MUTMUT_TESTS.format(module=file.stem, name=name, owner=owner, docstring=ast.get_docstring(function))
        (folder / "tests" / f"test_{file.name}").write_text(tests, encoding="utf-8")
    return folder


def by_mutmut(folder):
    project, programs = mutmut_project(folder), peer_bin(*MUTMUT)
    seconds = run(programs, "mutmut", "run", cwd=project).seconds
    listing = run(programs, "mutmut", "results", "--all", "true", cwd=project).stdout
    fates = [line.rpartition(": ")[2] for line in listing.splitlines()]
    if "killed" not in fates or {"not checked", "no tests"} & set(fates):
        sys.exit(f"mutmut did not test every mutant, so its time would mean nothing:\n{listing[:2000]}")
    return len(fates), seconds


def by_invar_tools(folder):
    """Like ours, it is timed once a plain run has filled its cache."""
    project = peer_project(folder)
    for name in BUGGY:
        (project / "src/core" / name).unlink(missing_ok=True)
    run(peer_bin(PEER), "invar", "guard", "--all", cwd=project)
    done = run(peer_bin(PEER), "invar", "guard", "--all", "--mutation", cwd=project, exit_code=1)
    return json.loads(done.stdout)["mutation"]["total"], done.seconds


def by_us(folder, *, after_guard):
    folder.mkdir()
    (folder / "invar.toml").touch()
    for file in FILES:
        shutil.copy(file, folder)
    if after_guard:
        run(OUR_BIN, "invar", "guard", cwd=folder)
    done = run(OUR_BIN, "invar", "guard", "--mutation", "--json", cwd=folder, exit_code=1)
    judged = [each for each in checks_of(done, "mutation") if each["outcome"] in ("held", "violated")]
    if len(judged) != len(FILES) or any(each["cached"] for each in judged):
        sys.exit(f"not every function was mutated in this run:\n{checks_of(done, 'mutation')}")
    metrics = {each["name"]: each["value"] for each in json.loads(done.stdout)["metrics"]}
    return metrics["mutation_total"], done.seconds


def main():
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        progress("invar-tools, once, since it takes minutes")
        runs["invar-tools"].append(by_invar_tools(scratch / "invar-tools"))
        for turn in range(RUNS):
            progress(f"round {turn + 1} of {RUNS}")
            runs["mutmut"].append(by_mutmut(scratch / f"mutmut-{turn}"))
            runs["cold"].append(by_us(scratch / f"cold-{turn}", after_guard=False))
            runs["after guard"].append(by_us(scratch / f"warm-{turn}", after_guard=True))
    rates = {name: statistics.median(count / seconds for count, seconds in each) for name, each in runs.items()}
    shown = {name: f"{rate:.1f}/s ({runs[name][0][0]} mutants)" for name, rate in rates.items()}
    rows = []
    for ours, peer in (("after guard", "mutmut"), ("after guard", "invar-tools"), ("cold", "mutmut")):
        ratio = rates[ours] / rates[peer]
        start = "From an empty cache, with mypy and the searches" if ours == "cold" else "After a plain guard run"
        figure, target = f"{start}, against {peer}", f"{TARGET}x faster"
        rows.append(Row(figure, shown[peer], shown[ours], f"{ratio:.1f}x", target, ratio >= TARGET))
    return report(f"Mutants a second on {len(FILES)} functions (median of {RUNS})", rows)


if __name__ == "__main__":
    sys.exit(main())
