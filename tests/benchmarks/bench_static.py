"""The static guard and navigation on Django, against a bare parse and against invar-tools."""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import OUR_BIN, RUNS, Row, median_seconds, peer_bin, progress, report, run, speedup

PEER = "invar-tools==1.21.3"
PEER_GUARD_SECONDS = 10
COPIES = 10
TARGET = "django/utils/text.py::slugify"
FLOOR = "import ast, gc, pathlib\ngc.disable()\nfor f in pathlib.Path().rglob('*.py'): ast.parse(f.read_bytes())"


def project(folder, places):
    [django] = peer_bin("django==5.2").parent.glob("lib/*/site-packages/django")
    for place in places:
        shutil.copytree(django, folder / place, ignore=shutil.ignore_patterns("__pycache__", "*.mo", "*.po"))
    core, shell = ([f"{place}/{name}" for place in places] for name in ("utils", "core"))
    (folder / "pyproject.toml").write_text(f"[tool.invar.guard]\ncore_paths = {core}\nshell_paths = {shell}\n")
    return folder


def timed(folder, tools, *arguments, before=lambda _: None, exit_code=0, times=RUNS):
    runs = []
    for _ in range(times):
        before(folder)
        runs.append(run(tools, *arguments, cwd=folder, exit_code=exit_code))
    return median_seconds(runs)


def forget(folder):
    shutil.rmtree(folder / ".invar", ignore_errors=True)


def edit(folder):
    with (folder / "django/utils/text.py").open("a") as file:
        file.write("EDITED = 1\n")


def guard(folder, **options):
    return timed(folder, OUR_BIN, "invar", "guard", "--static", exit_code=1, **options)


def peer_guard(folder):
    command = [peer_bin(PEER) / "invar", "guard", "--static", "--all"]
    try:
        subprocess.run(command, cwd=folder, capture_output=True, timeout=PEER_GUARD_SECONDS)
    except subprocess.TimeoutExpired:
        return f"not done after {PEER_GUARD_SECONDS} s"
    return f"ended within {PEER_GUARD_SECONDS} s"


def at_most(figure, baseline, ours, limit):
    ratio = ours / baseline
    return Row(figure, f"{baseline:.2f} s", f"{ours:.2f} s", f"{ratio:.1f}x", f"{limit}x at most", ratio <= limit)


def measure(scratch):
    one = project(scratch / "one", ["django"])
    floor = timed(one, OUR_BIN, "python", "-c", FLOOR)
    cold = guard(one, before=forget)
    yield at_most("Guard, cold, against the floor", floor, cold, 4)
    yield at_most("Guard, unchanged", floor, guard(one), 1)
    yield at_most("Guard, after one edit", floor, guard(one, before=edit), 1)
    peer_map = timed(one, peer_bin(PEER), "invar", "map", "--json")
    yield speedup("map, cold", peer_map, timed(one, OUR_BIN, "invar", "map", "--json", before=forget), at_least=3)
    yield speedup("map, warm", peer_map, timed(one, OUR_BIN, "invar", "map", "--json"), at_least=10)
    for name in ("refs", "sig"):
        seconds = [timed(one, tools, "invar", name, TARGET, "--json") for tools in (peer_bin(PEER), OUR_BIN)]
        yield speedup(name, *seconds, at_least=2)
    many = project(scratch / "many", [f"copy{number}/django" for number in range(COPIES)])
    yield at_most("Ten copies, against one", cold, guard(many, times=1), 12)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    yield Row("Ten copies, largest process", "", f"{peak / 1e6:.0f} MB", "", "under 1 GB", peak < 1e9)
    progress(f"the guard of {PEER}: {peer_guard(one)}")


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in measure(Path(scratch)):
            progress(f"{row.figure}: {row.baseline}, {row.ours}")
            rows.append(row)
    return report(f"Static guard and navigation on Django 5.2 (median of {RUNS})", rows)


if __name__ == "__main__":
    sys.exit(main())
