"""The job that turns the kept counterexamples of one function or class into examples that pass."""

import ast
import doctest
import warnings
from contextlib import suppress
from types import ModuleType
from typing import Any

from invar_python.confinement.isolation import isolated
from invar_python.confinement.loading import ImportFailure, findings, load_module
from invar_python.contracts.readers import readers_in_use
from invar_python.contracts.subject import load_searchers, subject_of
from invar_python.contracts.target import NotCallable
from invar_python.engine.inputs.recipes import decode
from invar_python.fixing.observing import Judge, judge_step, label_of, observe
from invar_python.fixing.rehearsal import failing
from invar_python.fixing.source import Unfixable

_MISFIT = "a kept input no longer fits its parameters or preconditions, so there is nothing to add"


def write_examples(payload: dict[str, Any]) -> Any:
    """Its data has the `examples`, each a label with its text, and the reasons for those `left_out`."""
    load_searchers(payload)
    try:
        module = load_module(payload["module"])
    except ImportFailure as failure:
        return findings([], repeatable=False, data={"examples": [], "left_out": [str(failure)]})
    observed = isolated(lambda: _observe_all(module, payload))
    forms: dict[str, list[str]] = observed["forms"]
    left_out: list[str] = observed["left_out"]
    while True:
        left_out += [f"{label} gives no output that is the same every time" for label in forms if not forms[label]]
        forms = {label: each for label, each in forms.items() if each}
        failed = failing(payload, [each[0] for each in forms.values()]) if forms else []
        if not failed:
            break
        for index in failed:
            [*forms.values()][index].pop(0)
    examples = [(label, each[0]) for label, each in forms.items()]
    return findings([], repeatable=False, data={"examples": examples, "left_out": left_out})


def _observe_all(module: ModuleType, payload: dict[str, Any]) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    try:
        counterexamples, judge = _as_calls(module, payload)
    except NotCallable as error:
        return {"forms": {}, "left_out": [str(error)]}
    examples = doctest.DocTestParser().get_examples(payload["docstring"])
    written = [_parts_of(each.source) for each in examples if not each.options.get(doctest.SKIP)]
    forms = {}
    left_out = [_MISFIT] if len(counterexamples) < len(payload["kept"]) else []
    for calls in reversed(counterexamples):
        if not _is_among(calls, written):
            try:
                forms[label_of(calls)] = observe(module, calls, judge, payload["budget"]["call_seconds"])
            except Unfixable as reason:
                left_out.append(str(reason))
    return {"forms": forms, "left_out": left_out}


def _as_calls(module: ModuleType, payload: dict[str, Any]) -> tuple[list[list[str]], Judge]:
    if payload["is_class"]:
        readers_in_use(payload["libraries"])
        return [each.split("\n") for each in payload["kept"]], judge_step
    subject = subject_of(module, payload)
    recipes = filter(subject.shape.fits, map(decode, payload["kept"]))
    return [[subject.call_source(each)] for each in recipes], subject.breaks.judge


def _is_among(calls: list[str], written: list[list[str]]) -> bool:
    """Whether examples in a row make these calls."""
    wanted = [part for each in calls for part in _parts_of(each)[:1]]
    starts = range(len(written) - len(wanted) + 1)
    return any(all(call in written[start + offset] for offset, call in enumerate(wanted)) for start in starts)


def _parts_of(source: str) -> list[str]:
    """The expressions in it, whatever their spelling, the outermost first."""
    with suppress(SyntaxError, ValueError):
        return [ast.dump(each) for each in ast.walk(ast.parse(source)) if isinstance(each, ast.expr)]
    return []
