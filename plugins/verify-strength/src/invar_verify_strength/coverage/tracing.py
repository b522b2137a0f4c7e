"""The job that runs one file's doctests and valid inputs under coverage.py."""

import re
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from coverage import Coverage

from invar_core import Basis, Check, Outcome
from invar_python import ImportFailure, OutOfTime, findings, isolated, load_module, time_limit
from invar_python.search import Confinement, Subject, Trial, Verdict, decode, load_searchers, subject_of
from invar_verify_strength.examples import Examples
from invar_verify_strength.sources import source_of
from invar_verify_strength.state import ModuleState

# Tracing slows a call down.
_PATIENCE = 5
_LIBRARIES = ("*/site-packages/*", "*/dist-packages/*")


def run(payload: dict[str, Any]) -> Any:
    """Its data has the `arcs` that were taken in any file of the project, and the `problems` by subject."""
    load_searchers(payload)
    root, path = Path.cwd(), payload["module"]["path"]
    source_of(path)
    try:
        module = load_module(payload["module"])
    except ImportFailure as failure:
        return findings([Check(path, "coverage", Outcome.UNCHECKED, detail=str(failure))], repeatable=False)
    return isolated(lambda: _trace(module, payload, root))


def _trace(module: ModuleType, payload: dict[str, Any], root: Path) -> Any:
    warnings.simplefilter("ignore")
    state, path = ModuleState(module), payload["module"]["path"]
    subjects = [(subject_of(module, {**payload, **each}), each) for each in payload["contracts"]]
    everything = re.sub(r"[][*?]", "?", root.as_posix()) + "/**"
    meter = Coverage(data_file=None, config_file=False, branch=True, include=[everything], omit=_LIBRARIES)
    problems: dict[str, str] = {}
    with meter.collect():
        confinement = Confinement()
        with confinement.running():
            for subject, contract in subjects:
                state.restore()
                if problem := _try_inputs(confinement, subject, contract["inputs"]):
                    problems[contract["function"]["name"]] = problem
        # Doctests run for real, as in the guard.
        for owner, line in payload["docstrings"]:
            state.restore()
            has_held = False
            with suppress(OutOfTime), time_limit(payload["doctest_seconds"] * _PATIENCE):
                has_held = Examples(source_of(path).docstrings[line], module, payload["flags"]).hold()
            if not has_held:
                problems[owner] = "its doctest did not pass again, so it depends on state or chance"
    data = meter.get_data()
    files = sorted(each for each in map(Path, data.measured_files()) if each.is_relative_to(root))
    arcs = {file.relative_to(root).as_posix(): sorted(data.arcs(str(file)) or ()) for file in files}
    traced = Check(path, "coverage", Outcome.HELD, Basis.OBSERVED)
    return findings([traced], data={"arcs": arcs, "problems": problems}, repeatable=not problems)


def _try_inputs(confinement: Confinement, subject: Subject, inputs: list[str]) -> str:
    def work(text: str) -> Trial:
        try:
            arguments = subject.shape.values(decode(text))
        except Exception:
            return Trial(Verdict.REFUSED)
        return subject.breaks(arguments)

    for text in inputs:
        verdict = confinement.run(partial(work, text), subject.budget.call_seconds * _PATIENCE, "input").verdict
        if verdict in (Verdict.STOPPED, Verdict.EXHAUSTED):
            return f"on a valid input, {verdict.value}"
    return ""
