"""What each stage of the sampler adds, with no solver: the bugs found and the CPU time with that stage left out.

The cases are model-written and model-labelled, and the search was developed on them.
"""

import ast
import json
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from ablation_plugin import RESULTS, SEEDS, VARIANTS, WHOLE
from harness import OUR_BIN, ROOT, Row, progress, report, run

sys.path.append(str(ROOT / "tests/support"))
from planted import repaired_and_buggy

SETTINGS = """
[tool.invar]
local_plugins = [".plugins/ablation_plugin.py"]
[tool.invar.guard]
allow_effects = ["files"]
skip_verifiers = ["mypy", "doctest"]
timeout_hypothesis = 3000
"""
CONTRACTS = ROOT / "tests/end_to_end/cases/contracts"
PROGRAMS = ROOT / "tests/end_to_end/cases/programs"
PLANTED = ROOT / "tests/verify_hypothesis/cases"
MIXED = [ROOT / f"tests/python/contracts/cases/{name}.py" for name in ("hard_to_find", "realistic")]


def only_bad_functions(file):
    tree = ast.parse(file.read_bytes())
    tree.body = [node for node in tree.body if not getattr(node, "name", "").startswith("good_")]
    return ast.unparse(tree)


def cases():
    files = {file.relative_to(CONTRACTS).as_posix(): file.read_text("utf-8") for file in CONTRACTS.glob("*/*.py")}
    del files["buggy/loan_term.py"]  # it only waits for the time limit
    files |= {f"buggy/{file.name}": only_bad_functions(file) for file in MIXED}
    planted = repaired_and_buggy(PROGRAMS) | repaired_and_buggy(PLANTED)
    return files | {name: text for name, text in planted.items() if name.startswith("buggy/")}


def measure(project, wanted):
    """By function, and then by variant, a (found, seconds) for each seed."""
    files = {name: text for name, text in cases().items() if re.search(wanted, name)}
    for name, text in (files | {"pyproject.toml": SETTINGS}).items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    (project / ".plugins").mkdir()
    shutil.copy(Path(__file__).with_name("ablation_plugin.py"), project / ".plugins")
    run(OUR_BIN, "invar", "guard", "--json", "--no-cache", cwd=project, exit_code=1)
    return dict(map(json.loads, (project / RESULTS).read_text("utf-8").splitlines()))


def bug_of(function):
    """A program has one bug, whichever of its functions shows it."""
    file = function.partition("::")[0]
    return file if (PROGRAMS / Path(file).name).exists() else function


def rows(results):
    buggy = {name for name in results if name.startswith("buggy/") and ".good_" not in name}

    def found(variant, seed):
        return {bug_of(name) for name, by_variant in results.items() if name in buggy and by_variant[variant][seed][0]}

    def seconds(variant, folder):
        timed = [by_variant[variant] for name, by_variant in results.items() if name.startswith(folder)]
        return sum(statistics.mean(seconds for _, seconds in runs) for runs in timed)

    bugs = set(map(bug_of, buggy))
    for variant in VARIANTS:
        counts = [len(found(variant, seed)) for seed in SEEDS]
        lost = [
            name for seed in SEEDS for name in (bugs if variant == WHOLE else found(WHOLE, seed)) - found(variant, seed)
        ]
        progress(f"lost without {variant}: {', '.join(sorted(Path(name).name for name in lost))}")
        yield Row(
            f"Without {variant}",
            f"{len(bugs)} bugs",
            ", ".join(map(str, counts)),
            f"{seconds(variant, 'correct/'):.2f} s on correct code",
            "9 in 10" if variant == WHOLE else "loses a bug",
            min(counts) >= 0.9 * len(bugs) if variant == WHOLE else bool(lost),
        )


def main(wanted=""):
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(Path(scratch), wanted)
    return report("The search with one stage left out: bugs found for each seed, and CPU time", list(rows(results)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
