"""The hook after a one-function edit against the same check from the command line."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_guard import CASES, edit_one_function
from harness import OUR_BIN, RUNS, UNSET, progress, report, run, speedup

FIRST, *FILES = sorted(file.name for file in CASES.glob("correct/*.py"))[: RUNS + 1]
TAX = "def vat(net: int, rate: int) -> int:\n    return (net * rate + 50) // 100\n"


def hook(project, event, file=None):
    variables = {name: value for name, value in os.environ.items() if name not in UNSET}
    variables["XDG_RUNTIME_DIR"] = str(project.parent)  # the warm process ends when its socket is gone
    payload = {"hook_event_name": event, "session_id": "bench", "tool_name": "Edit", "tool_input": {"file_path": file}}
    start = time.perf_counter()
    done = subprocess.run(
        [OUR_BIN / "invar-hook", "claude"],
        input=json.dumps(payload),
        cwd=project,
        env=variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - start, json.loads(done.stdout or "{}")


def measure(scratch):
    # Each side has a copy, so that neither finds the other's work in the cache.
    by_command, by_hook = projects = scratch / "command", scratch / "hook"
    for project in projects:
        (project / "lib").mkdir(parents=True)
        for name in (FIRST, *FILES):
            shutil.copy(CASES / "correct" / name, project / "lib")
        for number in range(RUNS + 1):
            (project / f"lib/tax{number}.py").write_text(TAX)
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for arguments in (["init"], ["add", "."], ["commit", "--message", "Start"]):
            subprocess.run([*git, *arguments], cwd=project, check=True, capture_output=True)
        run(OUR_BIN, "invar", "guard", cwd=project)
    hook(by_hook, "SessionStart")

    def timed(file, edit, is_wrong):
        progress(file)
        for project in projects:
            edit(project / file)
        command = run(OUR_BIN, "invar", "guard", file, "--base", "HEAD", cwd=by_command, exit_code=int(is_wrong))
        seconds, answer = hook(by_hook, "PostToolUse", file)
        if answer.keys() != ({"decision", "reason"} if is_wrong else set()):
            sys.exit(f"the hook and the command disagree on {file}: {answer}")
        return command.seconds, seconds

    def drop_rounding(file):
        file.write_text(TAX.replace(" + 50", ""))

    pairs = {
        "A right edit, with a contract": [timed(f"lib/{name}", edit_one_function, False) for name in (FIRST, *FILES)],
        "A wrong edit, with none": [timed(f"lib/tax{number}.py", drop_rounding, True) for number in range(RUNS + 1)],
    }
    # The first of each kind warms both sides up.
    return {name: map(statistics.median, zip(*timings[1:], strict=True)) for name, timings in pairs.items()}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        rows = [speedup(name, *medians, at_least=2) for name, medians in measure(Path(scratch)).items()]
    return report(f"The hook after an edit against invar guard FILE --base (median of {RUNS})", rows)


if __name__ == "__main__":
    sys.exit(main())
