"""The job that turns the saved counterexamples of one function or class into examples that pass."""

import ast
import doctest
import warnings
from contextlib import suppress
from types import ModuleType
from typing import Any

from invar_core import from_plain, to_plain
from invar_python.calling.callee import NotCallable
from invar_python.confinement.isolation import isolated
from invar_python.confinement.loading import ImportFailure, findings, load_module
from invar_python.contracts.readers import readers_in_use
from invar_python.contracts.subject import subject_of
from invar_python.engine.inputs.recipes import decode
from invar_python.engine.searchers import load_searchers
from invar_python.fixing.observing import Judge, judge_step, label_of, observe
from invar_python.fixing.rehearsal import failing
from invar_python.fixing.requests import Examples, ExamplesRequest
from invar_python.fixing.source import Unfixable

_MISFIT = "a kept input no longer fits its parameters or preconditions, so there is nothing to add"


def write_examples(payload: dict[str, Any]) -> Any:
    """Its data is `Examples`, where the first form of each has passed a rehearsal."""
    request = from_plain(payload, ExamplesRequest)
    load_searchers(request.search)
    try:
        module = load_module(request.search.module)
    except ImportFailure as failure:
        return findings([], repeatable=False, data=Examples(left_out=[str(failure)]))
    observed = from_plain(isolated(lambda: to_plain(_observe_all(module, request))), Examples)
    forms, left_out = observed.forms, observed.left_out
    while True:
        left_out += [f"{label} gives no output that is the same every time" for label in forms if not forms[label]]
        forms = {label: texts for label, texts in forms.items() if texts}
        failed = failing(request, [texts[0] for texts in forms.values()]) if forms else []
        if not failed:
            return findings([], repeatable=False, data=Examples(forms=forms, left_out=left_out))
        for index in failed:
            [*forms.values()][index].pop(0)


def _observe_all(module: ModuleType, request: ExamplesRequest) -> Examples:
    warnings.simplefilter("ignore")
    try:
        counterexamples, judge = _as_calls(module, request)
    except NotCallable as error:
        return Examples(left_out=[str(error)])
    examples = doctest.DocTestParser().get_examples(request.docstring)
    written = [_parts_of(example.source) for example in examples if not example.options.get(doctest.SKIP)]
    forms = {}
    left_out = [_MISFIT] if len(counterexamples) < len(request.counterexamples) else []
    for calls in reversed(counterexamples):
        if not _is_among(calls, written):
            try:
                forms[label_of(calls)] = observe(module, calls, judge, request.search.budget.call_seconds)
            except Unfixable as reason:
                left_out.append(str(reason))
    return Examples(forms=forms, left_out=left_out)


def _as_calls(module: ModuleType, request: ExamplesRequest) -> tuple[list[list[str]], Judge]:
    if request.is_class:
        readers_in_use(request.search.libraries)
        return [encoded.split("\n") for encoded in request.counterexamples], judge_step
    subject = subject_of(module, request.search)
    recipes = filter(subject.shape.fits, map(decode, request.counterexamples))
    return [[subject.call_source(recipe)] for recipe in recipes], subject.breaks.judge


def _is_among(calls: list[str], written: list[list[str]]) -> bool:
    """Whether examples in a row make these calls."""
    wanted = [part for call in calls for part in _parts_of(call)[:1]]
    starts = range(len(written) - len(wanted) + 1)
    return any(all(call in written[start + offset] for offset, call in enumerate(wanted)) for start in starts)


def _parts_of(source: str) -> list[str]:
    """The expressions in it, whatever their spelling, the outermost first."""
    with suppress(SyntaxError, ValueError):
        return [ast.dump(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.expr)]
    return []
