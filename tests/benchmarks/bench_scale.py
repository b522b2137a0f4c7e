"""A cold `invar guard` on generated projects of 350 and 3,500 contracted functions, one run each. It needs two cores.

The functions are small and the search budget is low, so that the host's own work has as large a share as it can have.
"""

import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import OUR_BIN, Row, progress, report, run, speedup

SMALL, LARGE, PER_FILE = 350, 3500, 10
MAX_GROWTH, MAX_MEGABYTES, MIN_SPEEDUP = 12, 500, 1.7
SETTINGS = '[guard]\ncore_paths = ["shop"]\nmax_examples = 10\nmax_paths = 3\n'
HEAD = '''"""Part {index} of a generated project."""

from invar_runtime import post, pre
from shop.limits import LIMIT
'''
# Each gives, for its number, a function that differs from all others.
FUNCTIONS = (
    '''
@pre(lambda cents: 0 <= cents <= LIMIT)
@post(lambda result: result >= {n})
def with_fee_{n}(cents: int) -> int:
    """
    >>> with_fee_{n}(0)
    {n}
    """
    return cents + {n}
''',
    '''
@pre(lambda count: abs(count) <= LIMIT)
@post(lambda result: 0 <= result <= {n})
def clamped_{n}(count: int) -> int:
    """
    >>> clamped_{n}(-1)
    0
    """
    return 0 if count < 0 else min(count, {n})
''',
    '''
@pre(lambda cents, is_member: 0 <= cents <= LIMIT)
@post(lambda result: result in (0, {n}))
def shipping_{n}(cents: int, is_member: bool) -> int:
    """
    >>> shipping_{n}(1, False)
    {n}
    """
    return 0 if is_member or cents > 5000 else {n}
''',
)
# The command itself, which then notes the peak memory of its own process.
MEASURED = """
import atexit, pathlib, resource, sys
from invar_core.cli import main
unit = 2**20 if sys.platform == "darwin" else 2**10
atexit.register(lambda: pathlib.Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit)))
main()
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float


def write_project(folder, functions):
    (folder / "shop").mkdir(parents=True)
    (folder / "invar.toml").write_text(SETTINGS)
    (folder / "shop/__init__.py").touch()
    (folder / "shop/limits.py").write_text("LIMIT = 1_000_000\n")
    for index, first in enumerate(range(1, functions + 1, PER_FILE)):
        bodies = [FUNCTIONS[n % len(FUNCTIONS)].format(n=n) for n in range(first, first + PER_FILE)]
        (folder / f"shop/part_{index}.py").write_text("\n".join([HEAD.format(index=index), *bodies]))


def measure(functions, workers):
    progress(f"{functions} functions, {workers} worker(s)")
    with tempfile.TemporaryDirectory() as name:
        write_project(folder := Path(name), functions)
        done = run(OUR_BIN, "python", "-P", "-c", MEASURED, "guard", "--json", "--jobs", str(workers), cwd=folder)
        megabytes = float((folder / "peak").read_text())
    checks = json.loads(done.stdout)["checks"]
    held = Counter(each["kind"] for each in checks if each["outcome"] == "held" and not each["cached"])
    if not (held["contract"] == held["doctest"] == functions and held["types"]):
        sys.exit(f"not everything was checked in this run: {held}")
    progress(f"{done.seconds:.1f} s, {megabytes:.0f} MB")
    return Measurement(done.seconds, megabytes)


def main():
    small, large, alone = measure(SMALL, 2), measure(LARGE, 2), measure(SMALL, 1)
    growth, peak = large.seconds / small.seconds, large.megabytes
    times = f"{small.seconds:.2f} s", f"{large.seconds:.2f} s", f"{growth:.1f}x"
    memory = f"{small.megabytes:.0f} MB", f"{peak:.0f} MB", f"{peak / small.megabytes:.1f}x"
    rows = [
        Row(f"Time, from {SMALL} to {LARGE} functions", *times, f"at most {MAX_GROWTH}x", growth <= MAX_GROWTH),
        Row("The parent's peak memory, likewise", *memory, f"under {MAX_MEGABYTES} MB", peak < MAX_MEGABYTES),
        speedup(f"From one worker to two, {SMALL} functions", alone.seconds, small.seconds, at_least=MIN_SPEEDUP),
    ]
    return report("A cold guard at scale (one run each)", rows)


if __name__ == "__main__":
    sys.exit(main())
