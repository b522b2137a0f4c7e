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

from invar_core import Basis, Check, Outcome, from_plain
from invar_python import ImportFailure, OutOfTime, findings, isolated, load_module, time_limit
from invar_python.search import (
    Confinement,
    ContractSubject,
    Recipe,
    Trial,
    Verdict,
    decode,
    load_searchers,
    sequences_of,
    subject_of,
)
from invar_verify_strength.coverage.analysis import reach_of
from invar_verify_strength.coverage.requests import KIND, Trace, TraceRequest
from invar_verify_strength.examples import Examples
from invar_verify_strength.sources import source_of
from invar_verify_strength.state import ModuleState

# Tracing slows a call down.
_PATIENCE = 5
_LIBRARIES = ("*/site-packages/*", "*/dist-packages/*")


def run(payload: dict[str, Any]) -> Any:
    """Its data is a `Trace`."""
    request = from_plain(payload, TraceRequest)
    load_searchers(request.search)
    tracing = _Tracing(request)
    try:
        module = load_module(request.search.module)
    except ImportFailure as failure:
        return findings([Check(tracing.path, KIND, Outcome.UNCHECKED, detail=str(failure))], repeatable=False)
    return isolated(lambda: tracing.run(module))


class _Tracing:
    def __init__(self, request: TraceRequest) -> None:
        self.path = request.search.module.path
        self._request = request
        self._root = Path.cwd()
        self._source = source_of(self.path)
        self._problems: dict[str, str] = {}
        everything = re.sub(r"[][*?]", "?", self._root.as_posix()) + "/**"
        self._meter = Coverage(data_file=None, config_file=False, branch=True, include=[everything], omit=_LIBRARIES)

    def run(self, module: ModuleType) -> Any:
        warnings.simplefilter("ignore")
        request, state = self._request, ModuleState(module)
        subjects = {}
        for held in request.contracts:
            subject = subjects[held.function.name] = subject_of(module, evolve(request.search, function=held.function))
            state.restore()
            self._replay(held.function.name, subject.search(subject.breaks).evaluate, map(decode, held.inputs))
        for held in request.invariants:
            state.restore()
            replay = sequences_of(module, evolve(request.search, function=held.function))
            self._replay(held.function.name, replay, map(decode, held.inputs))
        for doctest in request.doctests:
            state.restore()
            examples = Examples(
                self._source.docstrings[doctest.line],
                module,
                [*request.doctest_flags, *request.search.module.doctest_flags],
            )
            self._run_doctests(doctest.owner, examples)
        lines = {held.function.name: held.function.line for held in request.contracts}
        reaches = reach_of(self._root / self.path, self._source, self._arcs().get(self.path, []), lines)
        for name, reach in reaches.items():
            if reach.missing_lines or reach.missing_branches:
                subject, further = subjects[name], list(_further_inputs(subjects[name]))
                state.restore()
                self._replay(name, subject.search(subject.breaks).evaluate, further)
        traced = Check(self.path, KIND, Outcome.HELD, Basis.OBSERVED)
        return findings([traced], data=Trace(self._arcs(), self._problems), repeatable=not self._problems)

    def _replay(self, name: str, call: Callable[[Recipe], Trial], inputs: Iterable[Recipe]) -> None:
        confinement, seconds = Confinement(), self._request.search.budget.call_seconds * _PATIENCE
        with self._meter.collect(), confinement.running():
            for recipe in inputs:
                verdict = confinement.run(partial(call, recipe), seconds, "input").verdict
                if verdict in (Verdict.STOPPED, Verdict.EXHAUSTED):
                    self._problems[name] = f"on a valid input, {verdict.value}"
                    return

    def _run_doctests(self, owner: str, examples: Examples) -> None:
        with self._meter.collect(), suppress(OutOfTime), time_limit(self._request.doctest_seconds * _PATIENCE):
            if examples.hold():
                return
        self._problems[owner] = "its doctest passed in the guard, but not when it was run again"

    def _arcs(self) -> dict[str, list[tuple[int, ...]]]:
        data = self._meter.get_data()
        files = sorted(path for path in map(Path, data.measured_files()) if path.is_relative_to(self._root))
        return {file.relative_to(self._root).as_posix(): sorted(data.arcs(str(file)) or ()) for file in files}


def _further_inputs(subject: ContractSubject) -> Iterator[Recipe]:
    """Each searcher starts afresh, since a solver gives an input for each path only while few are known."""
    budget = evolve(subject.budget, seed=subject.budget.seed + 1, examples=subject.budget.examples // 4 + 1)
    for name, address in subject.searchers.items():
        asked = evolve(subject, budget=budget, searchers={name: address})
        search = asked.search(subject.breaks)
        with search.running():
            asked.explore(search, {})
        yield from search.valid
