"""Inputs that a function accepted and now rejects: by a precondition, an annotation, a constructor or a strategy."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from invar_core import describe_exception
from invar_python.search import (
    NotCallable,
    Recipe,
    Shape,
    Trial,
    abridged,
    recipe_or_none,
    without_addresses,
)
from invar_python.versions import Terms
from invar_verify_strength.weakening.live.annotations import conforms, limits_in
from invar_verify_strength.weakening.live.bodies import can_run, has_failed
from invar_verify_strength.weakening.live.calls import Calls
from invar_verify_strength.weakening.live.searching import (
    PASSED,
    REFUSED,
    Incomparable,
    Rejection,
    refusal,
)

_DOUBT = "doubt"
_MAY_REPAIR = ("precondition", "annotation")
_TRIED_CALLS = 50
_Searched = tuple[tuple[Recipe, Rejection] | None, list[Recipe]]


def compare_inputs(calls: Calls) -> list[Recipe]:
    """Reports a rejected input, and gives those that both versions accept."""
    pair, old, new = calls.pair, calls.old, calls.new
    found, valid = _witness(calls, _narrower_strategies(calls))
    if not found and old.strategies:  # a strategy only steers the search, so callers may pass other values
        with suppress(NotCallable, Incomparable):
            calls = Calls(pair, old, new, is_steered=False)
            found = _witness(calls, {})[0]
    if found:
        call, why = calls.source(found[0]), found[1]
        if why.kind == _DOUBT:
            raise Incomparable(f"{abridged(call)} was accepted, and a precondition now fails on it with {why.by}")
        message = f"{abridged(call)} was accepted, and {why} now rejects it"
        was = [clause.source for clause in old.contracts.preconditions]
        pair.answer.report(message, change=why.kind, call=call, input=call, predicate=why.by, was=was)
    return valid


def _witness(calls: Calls, strategies: dict[str, Shape]) -> _Searched:
    """Ruling out an input on which the base failed is a repair, and the guard advises it.

    Running the body slows a search down, so that is done only once a first search has met such an input.
    """
    found, valid = _search(calls, strategies)
    if not (found and found[1].kind in _MAY_REPAIR and can_run(calls)):
        return found, valid

    def fails(recipe: Recipe) -> bool:
        return has_failed(calls.old, calls.earlier(recipe))

    calls.pair.enter(earlier=True)
    if calls.pair.attempted([partial(fails, found[0])]) == [True]:
        with suppress(Incomparable):
            other, accepted = _search(calls, strategies, fails)
            calls.pair.enter(earlier=True)
            # A base that fails on everything may only lack something in its copy.
            if other or False in calls.pair.attempted(partial(fails, recipe) for recipe in accepted[:_TRIED_CALLS]):
                return other, accepted
    return found, valid


def _search(calls: Calls, strategies: dict[str, Shape], fails: Callable[[Recipe], bool] | None = None) -> _Searched:
    old, new = calls.old, calls.new
    before, after = _annotations(old), _annotations(new)
    annotated = []
    for name, today in (pair for pair in calls.names.items() if pair[1] in after):
        if name not in calls.blank and not isinstance(after[today], str):
            annotated.append((name, today))
        elif name in calls.blank and name not in before:
            continue  # it had no annotation, and so no value that could now be left out
        elif (written := inspect.formatannotation(after[today])) != inspect.formatannotation(before.get(name)):
            calls.pair.answer.doubts.append(f"`{today}` is now annotated {written}, which no input can be tried on")

    def judge(recipe: Recipe) -> Trial:
        trial = judge_terms(recipe)
        return REFUSED if fails and trial.evidence and trial.evidence.kind in _MAY_REPAIR and fails(recipe) else trial

    def judge_terms(recipe: Recipe) -> Trial:
        if refusal(old, was := calls.earlier(recipe)):
            return REFUSED
        try:
            arguments = calls.later(recipe)
        except Exception:
            if refused := calls.constructor_refusal(recipe):
                return refused.trial()
            raise
        for name, today in annotated:
            if not conforms(arguments[today], after[today], new.resolved):
                if not conforms(was[name], before.get(name, Any), old.resolved):
                    return REFUSED
                return Rejection("annotation", f"{today}: {inspect.formatannotation(after[today])}").trial()
        try:
            if refused := refusal(new, arguments):
                return refused.trial()
        except (AttributeError, NameError, ImportError) as error:
            # The guard takes such an input for invalid, but the fault may lie in an object made for this comparison.
            return Rejection(_DOUBT, abridged(describe_exception(error))).trial()
        for name, shape in strategies.items():
            if (part := recipe_or_none(shape, arguments[name])) is None or not shape.fits(part):
                return Rejection("strategy", abridged(f"{name}={new.strategies[name]!r}")).trial()
        return PASSED

    limits = [limit for annotation in after.values() for limit in limits_in(annotation, new.resolved)]
    classes = [
        calls.pair.forward.counterpart(annotation) for annotation in before.values() if isinstance(annotation, type)
    ]
    code = [*limits, *new.strategies.values(), *new.code, *old.code, new.owner, old.owner, *classes]
    code += [old.function] if fails else []
    return calls.pair.search("inputs", calls.shape.fields, judge, code, old.examples(calls.shape))


def _narrower_strategies(calls: Calls) -> dict[str, Shape]:
    old, new = calls.old.strategies, calls.new.strategies
    changed = [
        today
        for name, today in calls.names.items()
        if today in new and without_addresses(repr(new[today])) != without_addresses(repr(old.get(name)))
    ]
    for name in [today for today in changed if type(new[today]).__module__.startswith("hypothesis")]:
        calls.pair.answer.doubts.append(f"`{name}` has another Hypothesis strategy, whose values cannot be listed")
        changed.remove(name)
    fields = calls.later_shape().fields if changed else ()
    return {field.name: field.shape for field in fields if field.name in changed}


def _annotations(terms: Terms) -> dict[str, Any]:
    """Of the value that the function's body sees."""
    found = {}
    for parameter in (parameter for parameter in terms.parameters if parameter.annotation is not parameter.empty):
        item: Any = terms.resolved(parameter.annotation)
        whole: dict[Any, Any] = {parameter.VAR_POSITIONAL: tuple[item, ...], parameter.VAR_KEYWORD: dict[str, item]}
        found[parameter.name] = whole.get(parameter.kind, item)
    if terms.owner and terms.parameters and terms.parameters[0].annotation is terms.owner:
        del found[terms.parameters[0].name]  # the receiver, which may be the class
    return found
