"""The job that runs one file's doctests and valid inputs under coverage.py."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from attrs import evolve
from coverage import Coverage

from invar_core import Basis, Check, Outcome
from invar_python import ImportFailure, OutOfTime, findings, isolated, load_module, time_limit
from invar_python.search import (
    Confinement,
    Recipe,
    Subject,
    Trial,
    Verdict,
    decode,
    load_searchers,
    sequences_of,
    subject_of,
)
from invar_verify_strength.coverage.analysis import reach_of
from invar_verify_strength.examples import Examples
from invar_verify_strength.sources import source_of
from invar_verify_strength.state import ModuleState

# Tracing slows a call down.
_PATIENCE = 5
_LIBRARIES = ("*/site-packages/*", "*/dist-packages/*")


def run(payload: dict[str, Any]) -> Any:
    """Its data has the `arcs` that were taken in any file of the project, and the `problems` by subject."""
    load_searchers(payload)
    tracing = _Tracing(payload)
    try:
        module = load_module(payload["module"])
    except ImportFailure as failure:
        return findings([Check(tracing.path, "coverage", Outcome.UNCHECKED, detail=str(failure))], repeatable=False)
    return isolated(lambda: tracing.run(module))


class _Tracing:
    def __init__(self, payload: dict[str, Any]) -> None:
        self.path: str = payload["module"]["path"]
        self._payload = payload
        self._root = Path.cwd()
        self._source = source_of(self.path)
        self._problems: dict[str, str] = {}
        everything = re.sub(r"[][*?]", "?", self._root.as_posix()) + "/**"
        self._meter = Coverage(data_file=None, config_file=False, branch=True, include=[everything], omit=_LIBRARIES)

    def run(self, module: ModuleType) -> Any:
        warnings.simplefilter("ignore")
        payload, state = self._payload, ModuleState(module)
        subjects = {}
        for each in payload["contracts"]:
            name = each["function"]["name"]
            subject = subjects[name] = subject_of(module, {**payload, **each})
            state.restore()
            self._replay(name, subject.search(subject.breaks).evaluate, map(decode, each["inputs"]))
        for each in payload["invariants"]:
            state.restore()
            self._replay(each["function"]["name"], sequences_of(module, payload | each), map(decode, each["inputs"]))
        for owner, line in payload["docstrings"]:
            state.restore()
            self._run_doctests(owner, Examples(self._source.docstrings[line], module, payload["flags"]))
        lines = {each["function"]["name"]: each["function"]["line"] for each in payload["contracts"]}
        for name, reach in reach_of(
            self._root / self.path, self._source, self._arcs().get(self.path, []), lines
        ).items():
            if reach["missing_lines"] or reach["missing_branches"]:
                subject, further = subjects[name], list(_further_inputs(subjects[name]))
                state.restore()
                self._replay(name, subject.search(subject.breaks).evaluate, further)
        traced = Check(self.path, "coverage", Outcome.HELD, Basis.OBSERVED)
        data = {"arcs": self._arcs(), "problems": self._problems}
        return findings([traced], data=data, repeatable=not self._problems)

    def _replay(self, name: str, call: Callable[[Recipe], Trial], inputs: Iterable[Recipe]) -> None:
        confinement, seconds = Confinement(), self._payload["budget"]["call_seconds"] * _PATIENCE
        with self._meter.collect(), confinement.running():
            for recipe in inputs:
                verdict = confinement.run(partial(call, recipe), seconds, "input").verdict
                if verdict in (Verdict.STOPPED, Verdict.EXHAUSTED):
                    self._problems[name] = f"on a valid input, {verdict.value}"
                    return

    def _run_doctests(self, owner: str, examples: Examples) -> None:
        with self._meter.collect(), suppress(OutOfTime), time_limit(self._payload["doctest_seconds"] * _PATIENCE):
            if examples.hold():
                return
        self._problems[owner] = "its doctest passed in the guard, but not when it was run again"

    def _arcs(self) -> dict[str, list[tuple[int, int]]]:
        data = self._meter.get_data()
        files = sorted(each for each in map(Path, data.measured_files()) if each.is_relative_to(self._root))
        return {file.relative_to(self._root).as_posix(): sorted(data.arcs(str(file)) or ()) for file in files}


def _further_inputs(subject: Subject) -> Iterator[Recipe]:
    """Each searcher starts afresh, since a solver gives an input for each path only while few are known."""
    budget = evolve(subject.budget, seed=subject.budget.seed + 1, examples=subject.budget.examples // 4 + 1)
    for name, address in subject.searchers.items():
        asked = evolve(subject, budget=budget, searchers={name: address})
        search = asked.search(subject.breaks)
        with search.running():
            asked.hunt(search, {})
        yield from search.valid
