"""Running new examples after a docstring's own, as the guard will, before any of them is written down."""

import doctest
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from invar_core import from_plain, to_plain
from invar_python.confinement.isolation import isolated
from invar_python.confinement.journal import Entry
from invar_python.confinement.loading import load_module
from invar_python.confinement.preparing import LeftOut, doctest_globals
from invar_python.confinement.sandbox import SANDBOX
from invar_python.confinement.watchdog import OutOfTime, time_limit
from invar_python.doctests.parsing import examples_in
from invar_python.fixing.requests import ExamplesRequest

_HASH_SEEDS = range(1, 9)
_MAY_VARY = re.compile(rb"[sS]et[(\[]|: set\b|\bhash\(|\.keys\(\)|\brandom\b|[\s(]\{[^:{}]*([,*]|\sfor\s)[^:{}]*\}")


class _Runner(doctest.DocTestRunner):
    def __init__(self) -> None:
        super().__init__(verbose=False)
        self.passed: set[int] = set()

    def report_success(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        self.passed.add(id(example))

    def report_unexpected_exception(
        self, out: Any, test: doctest.DocTest, example: doctest.Example, exc_info: Any
    ) -> None:
        if isinstance(exc_info[1], OutOfTime):
            raise exc_info[1]


def failing(request: ExamplesRequest, examples: list[str]) -> list[int]:
    """The indexes of the examples that do not pass every time."""
    failed: list[int] = isolated(lambda: _run(request, examples))
    # A copy of this process orders sets as this one does, so only new interpreters show what depends on that.
    sources = (Path(path) for path in [*SANDBOX.inputs(Entry.READ)] if path.endswith(".py"))
    if not failed and any(source.is_file() and _MAY_VARY.search(source.read_bytes()) for source in sources):
        with SANDBOX.lifted():
            return next(filter(None, (_run_afresh(request, examples, seed) for seed in _HASH_SEEDS)), [])
    return failed


def _run(request: ExamplesRequest, examples: list[str]) -> list[int]:
    runner = _Runner()
    new = [examples_in(text) for text in examples]
    every = [*examples_in(request.docstring), *(example for parsed in new for example in parsed)]
    for example in every:
        example.options.pop(doctest.FAIL_FAST, None)
    module = load_module(request.search.module)
    try:
        with doctest_globals(module, request.search.function.name) as names, time_limit(request.doctest_seconds):
            runner.run(doctest.DocTest(every, names, "rehearsal", None, 0, None), out=lambda _: None, clear_globs=False)
    except (OutOfTime, LeftOut):
        return list(range(len(new)))
    return [index for index, parsed in enumerate(new) if not (parsed and runner.passed.issuperset(map(id, parsed)))]


def _run_afresh(request: ExamplesRequest, examples: list[str], seed: int) -> list[int]:
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps(to_plain([request, examples])).encode(),
        cwd=request.root,
        env={**os.environ, "PYTHONHASHSEED": str(seed)},
        capture_output=True,
        timeout=2 * (request.doctest_seconds + request.search.module.seconds),
        check=True,
    )
    failed: list[int] = json.loads(done.stdout.splitlines()[-1])
    return failed


if __name__ == "__main__":
    given, texts = json.load(sys.stdin)
    print(f"\n{json.dumps(_run(from_plain(given, ExamplesRequest), texts))}", flush=True)
    os._exit(0)  # users' threads and exit handlers would add to the output, or hold it up
