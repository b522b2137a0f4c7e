"""What the benchmarks share: peers in environments of their own, timing, and the table of results."""

import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.table import Table
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[2]
OUR_BIN = Path(sys.executable).parent
RUNS = int(os.environ.get("RUNS", "3"))
PEERS = Path(os.environ.get("PEERS") or ROOT / ".tools/peers")
# Both sides run from compiled bytecode, with their checks on, and see only their own packages.
UNSET = {"INVAR_CHECK", "PYTHONDONTWRITEBYTECODE", "PYTHONOPTIMIZE", "PYTHONPATH", "VIRTUAL_ENV"}


def peer_bin(*requirements):
    """The bin folder of an environment that holds these requirements and none of our packages."""
    name = re.sub(r"[^\w.]+", "-", " ".join([*requirements, sys.implementation.cache_tag]))
    folder = PEERS / name
    if not (folder / ".ready").exists():
        progress(f"installing {' '.join(requirements)}")
        uv = [find_uv_bin(), "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, *requirements], check=True)
        (folder / ".ready").touch()
    return folder / "bin"


@dataclass(frozen=True)
class Run:
    seconds: float
    stdout: str


def run(bin_folder, program, *arguments, cwd=None, exit_code=0):
    """Time a program of one environment. Any other exit code ends the benchmark, since a crash is quick."""
    variables = {name: value for name, value in os.environ.items() if name not in UNSET}
    variables["PATH"] = f"{bin_folder}{os.pathsep}{variables['PATH']}"
    command = [bin_folder / program, *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=1800)
    seconds = time.perf_counter() - start
    if done.returncode != exit_code:
        sys.exit(f"{command[0]} exited {done.returncode}, not {exit_code}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Run(seconds, done.stdout)


def median_seconds(runs):
    return statistics.median(each.seconds for each in runs)


def progress(message):
    print(f"... {message}", file=sys.stderr)


@dataclass(frozen=True)
class Row:
    figure: str
    baseline: str
    ours: str
    ratio: str
    target: str
    is_met: bool


def speedup(figure, baseline, ours, *, at_least, unit="s"):
    digits = 2 if unit == "s" else 0
    shown = [f"{value:.{digits}f} {unit}" for value in (baseline, ours)]
    return Row(figure, *shown, f"{baseline / ours:.1f}x", f"{at_least}x faster", baseline / ours >= at_least)


def report(title, rows):
    """Print the table, and give the exit code: 1 if a target was missed."""
    table = Table("Figure", "Baseline", "Invar", "Ratio", "Target", "Result", title=title)
    for row in rows:
        table.add_row(row.figure, row.baseline, row.ours, row.ratio, row.target, "met" if row.is_met else "MISSED")
    Console(markup=False, width=None if sys.stdout.isatty() else 120).print(table)
    return 0 if all(row.is_met for row in rows) else 1
