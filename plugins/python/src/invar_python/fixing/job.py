"""The job that turns one function's kept counterexamples into examples that pass."""

import ast
import io
import warnings
from contextlib import redirect_stdout, suppress
from types import ModuleType
from typing import Any

from invar_python.contracts.subject import Subject, load_searchers, subject_of
from invar_python.contracts.target import NotCallable
from invar_python.fixing.docstrings import examples_in
from invar_python.fixing.rehearsal import failing
from invar_python.fixing.source import Unfixable
from invar_python.fixing.wording import for_exception, for_result
from invar_python.harness.isolation import isolated
from invar_python.harness.loading import ImportFailure, findings, load_module
from invar_python.harness.sandbox import SANDBOX
from invar_python.harness.search import Search
from invar_python.harness.trials import Trial, Verdict
from invar_python.inputs.recipes import decode

_MAX_CALL = 400
_WHY_NOT = {
    Verdict.REFUSED: "is now ruled out by a precondition, so there is nothing to add",
    Verdict.STOPPED: "has a side effect",
    Verdict.EXHAUSTED: "does not finish within timeout_call",
    Verdict.FOUND: "still breaks the contract",
}


def write_examples(payload: dict[str, Any]) -> Any:
    """Its data has the `examples`, each a call with its text, and the reasons for those `left_out`."""
    load_searchers(payload)
    try:
        module = load_module(payload["module"])
    except ImportFailure as failure:
        return findings([], repeatable=False, data={"examples": [], "left_out": [str(failure)]})
    observed = isolated(lambda: _observe(module, payload))
    forms: dict[str, list[str]] = observed["forms"]
    left_out: list[str] = observed["left_out"]
    while True:
        left_out += [f"{call} gives no output that is the same every time" for call in forms if not forms[call]]
        forms = {call: each for call, each in forms.items() if each}
        failed = failing(payload, [each[0] for each in forms.values()]) if forms else []
        if not failed:
            break
        for index in failed:
            [*forms.values()][index].pop(0)
    examples = [(call, each[0]) for call, each in forms.items()]
    return findings([], repeatable=False, data={"examples": examples, "left_out": left_out})


def _observe(module: ModuleType, payload: dict[str, Any]) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    try:
        subject = subject_of(module, payload)
    except NotCallable as error:
        return {"forms": {}, "left_out": [str(error)]}
    present = {part for source, _ in examples_in(payload["docstring"]) for part in _parts_of(source)}
    search = subject.search(subject.breaks)
    forms, left_out = {}, []
    with search.running():
        for key in reversed(payload["kept"]):
            recipe = decode(key)
            if not subject.shape.fits(recipe):
                left_out.append(
                    "a kept input no longer fits its parameters or preconditions, so there is nothing to add"
                )
                continue
            call = subject.call_source(recipe)
            if present.isdisjoint(_parts_of(call)[:1]):
                try:
                    forms[call] = _forms(subject, search, call, key)
                except Unfixable as reason:
                    left_out.append(str(reason))
    return {"forms": forms, "left_out": list(dict.fromkeys(left_out))}


def _parts_of(source: str) -> list[str]:
    """The expressions in it, whatever their spelling, the outermost first."""
    with suppress(SyntaxError, ValueError):
        return [ast.dump(each) for each in ast.walk(ast.parse(source)) if isinstance(each, ast.expr)]
    return []


def _forms(subject: Subject, search: Search, call: str, key: str) -> list[str]:
    """Make the call from its text, within the limits and the sandbox. Raises `Unfixable`."""
    if len(call) > _MAX_CALL:
        raise Unfixable(f"{call[:60]}… is longer than {_MAX_CALL} characters")
    results: list[object] = []
    forms: list[str] = []

    async def keep(coroutine: Any) -> None:
        results.append(await coroutine)

    def run(coroutine: Any) -> object:
        subject.breaks.run_async(keep(coroutine))
        return results.pop()

    source = call.replace("__import__('asyncio').run(", "__run__(", 1) if call.startswith("__import__") else call
    names = {**vars(subject.target.module), "__run__": run}

    def work() -> Trial:
        SANDBOX.is_closed = True
        try:
            with redirect_stdout(io.StringIO()) as printed:
                trial = subject.breaks.judge(lambda: results.append(eval(source, names)))
            if trial.verdict == Verdict.PASSED:
                forms.extend(for_result(call, printed.getvalue(), results.pop()))
            elif trial.verdict == Verdict.EXCUSED and trial.error is not None:
                forms.extend(for_exception(call, trial.error))
            return trial
        finally:
            SANDBOX.is_closed = False

    verdict = search.watched(work, key, is_patient=True).verdict
    if verdict in _WHY_NOT:
        raise Unfixable(f"{call} {_WHY_NOT[verdict]}")
    return forms
