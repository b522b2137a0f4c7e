"""Comparing one changed function with its base, against checking its contract. The cases are model-written."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import OUR_BIN, RUNS, Row, progress, report, run

TARGET = 2
# Each has a signature, a body, the same body rewritten, a postcondition and a test's call.
CASES = {
    "vat": (
        "net: int, rate: int",
        "return (net * rate + 50) // 100",
        "return divmod(net * rate + 50, 100)[0]",
        "isinstance(result, int)",
        "vat(1000, 19) == 190",
    ),
    "slug": (
        "title: str",
        "return '-'.join(title.lower().split())",
        "return '-'.join(word for word in title.lower().split())",
        "' ' not in result",
        "slug('Red Fox') == 'red-fox'",
    ),
    "gaps": (
        "times: list[int]",
        "return [b - a for a, b in zip(sorted(times), sorted(times)[1:])]",
        "ordered = sorted(times); return [b - a for a, b in zip(ordered, ordered[1:])]",
        "all(gap >= 0 for gap in result)",
        "gaps([5, 1, 2]) == [1, 3]",
    ),
}


def write(folder, name, body, *, has_contract=False):
    signature, _, _, promise, _ = CASES[name]
    head = f"from invar_runtime import post\n\n@post(lambda result: {promise})\n" * has_contract
    (folder / "subject.py").write_text(f"{head}def {name}({signature}):\n    {body}\n", encoding="utf-8")


def project(folder, name, *, has_contract):
    (folder / "tests").mkdir(parents=True)
    (folder / "invar.toml").write_text('[guard]\nskip_verifiers = ["mypy"]\n', encoding="utf-8")
    test = f"from subject import {name}\n\ndef test_it():\n    assert {CASES[name][4]}\n"
    (folder / "tests/test_it.py").write_text(test, encoding="utf-8")
    write(folder, name, CASES[name][1], has_contract=has_contract)
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-ma"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


def seconds_after_edits(folder, name, kind, *flags):
    """Each turn is a new edit, so only the tests' recorded calls stay cached. The first turn records them."""
    times = []
    for turn in range(RUNS + 1):
        write(folder, name, f"unused = {turn}; {CASES[name][2]}", has_contract=kind == "contract")
        done = run(OUR_BIN, "invar", "guard", "--json", *flags, cwd=folder)
        [check] = [check for check in json.loads(done.stdout)["checks"] if check["kind"] == kind]
        if check["outcome"] != "held" or check["cached"]:
            sys.exit(f"{name} was not searched in this run, so its time would mean nothing: {check}")
        times.append(done.seconds)
    return statistics.median(times[1:])


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in CASES:
            progress(name)
            contracted = project(Path(scratch, f"{name}-contract"), name, has_contract=True)
            plain = project(Path(scratch, name), name, has_contract=False)
            contract = seconds_after_edits(contracted, name, "contract")
            compared = seconds_after_edits(plain, name, "behaviour", "--base", "HEAD")
            ratio = compared / contract
            times = (f"{contract:.2f} s", f"{compared:.2f} s")
            rows.append(Row(name, *times, f"{ratio:.1f}x", f"at most {TARGET}x as long", ratio <= TARGET))
    return report(f"`invar guard --base` after an edit, against a contract check (median of {RUNS})", rows)


if __name__ == "__main__":
    sys.exit(main())
