"""Inputs that a function accepted and now rejects: by a precondition, an annotation, a constructor or a strategy."""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from inspect import Parameter
from typing import Any

from invar_core import describe_exception, read_signature
from invar_python.search import (
    NotCallable,
    Recipe,
    Record,
    Shape,
    Trial,
    abridged,
    breach_of,
    recipe_or_none,
    walk,
    without_addresses,
)
from invar_python.versions import ClassTerms, Terms
from invar_verify_strength.weakening.live.annotations import conforms, limits_in
from invar_verify_strength.weakening.live.bodies import can_run, has_failed
from invar_verify_strength.weakening.live.searching import (
    PASSED,
    REFUSED,
    Incomparable,
    Rejection,
    VersionPair,
    refusal,
)
from invar_verify_strength.weakening.live.translation import paired

Arguments = dict[str, Any]
_EMPTY = {Parameter.VAR_POSITIONAL: tuple, Parameter.VAR_KEYWORD: dict}
_DOUBT = "doubt"
_MAY_REPAIR = ("precondition", "annotation")
_TRIED_CALLS = 50
_Searched = tuple[tuple[Recipe, Rejection] | None, list[Recipe]]


class Calls:
    """The calls that the base's signature allows, as arguments for each version. `names` gives today's for the old."""

    def __init__(self, pair: VersionPair, old: Terms, new: Terms, *, is_steered: bool = True) -> None:
        self.pair, self.old, self.new = pair, old, new
        # A method that became a function, or the reverse, has no counterpart for its receiver.
        receivers = () if bool(old.owner) == bool(new.owner) else ("self", "cls")
        self.names = paired(*([p.name for p in each.parameters if p.name not in receivers] for each in (old, new)))
        pair.enter(earlier=True)
        # Such as a connection, or an abstract class. No clause looks at it, so any value will do.
        self.blank = {
            name for name in old.unmakeable() if not (_reads(old, name) or _reads(new, self.names.get(name, name)))
        }
        self.shape: Record = old.inputs(is_steered=is_steered, blank=self.blank, rival=new.code)
        self._old_receiver = _receiver(old)
        pair.enter(earlier=False)
        self._new_receiver = _receiver(new)
        self._twin: Record = pair.forward.shape(self.shape)
        self._old_defaults = _defaults(old)
        carried = {self.names[name]: value for name, value in self._old_defaults.items() if name in self.names}
        self._new_defaults = {name: pair.forward.value(value) for name, value in carried.items()} | _defaults(new)
        self._added = dict(self._stand_ins())

    def earlier(self, recipe: Recipe) -> Arguments:
        self.pair.turn_to(earlier=True)
        return self._old_receiver({**self._old_defaults, **self.shape.values(recipe)})

    def later(self, recipe: Recipe) -> Arguments:
        self.pair.turn_to(earlier=False)
        given = {self.names[name]: value for name, value in self._twin.values(recipe).items() if name in self.names}
        added = {name: shape.build(shape.simplest()) for name, shape in self._added.items()}
        return self._new_receiver({**self._new_defaults, **added, **given})

    def constructor_refusal(self, recipe: Recipe) -> Rejection | None:
        """For a recipe on which `later` failed: the class that no longer takes its part, if that is the cause."""
        parts = zip(walk(self.shape, recipe), walk(self._twin, recipe), strict=True)
        for (_, shape, part), (_, twin, _) in reversed(list(parts)):  # the innermost first
            if not (isinstance(shape, Record) and shape.style in ("call", "history")):
                continue
            try:
                twin.build(part)
            except Exception as error:
                # A stronger invariant is no weakening, and other exceptions come from a call that no longer fits.
                is_refusal = breach.kind == "precondition" if (breach := breach_of(error)) else _is_refusal(error)
                if is_refusal and isinstance(shape.factory, type) and twin not in self.pair.forward.guessed:
                    name = self.pair.forward.counterpart(shape.factory).__name__
                    return Rejection("constructor", name, type(error).__name__)
                break
        return None

    def later_shape(self) -> Record:
        return self.new.inputs(blank=self.new.unmakeable())

    def source(self, recipe: Recipe) -> str:
        self.pair.enter(earlier=True)
        return self.old.call_source(self.shape, recipe)

    def _stand_ins(self) -> Iterator[tuple[str, Shape]]:
        for name in (each.name for each in self.new.parameters):
            if name in self.names.values() or name in self._new_defaults:
                continue
            if _reads(self.new, name):
                raise Incomparable(f"its contract uses the new parameter `{name}`, which no earlier call gives")
            yield name, next(each.shape for each in self.later_shape().fields if each.name == name)


def _is_refusal(error: Exception) -> bool:
    return not isinstance(error, TypeError | AttributeError | NameError | ImportError | RecursionError | MemoryError)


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
        was = [each.source for each in old.contracts.preconditions]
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
    for name, today in (each for each in calls.names.items() if each[1] in after):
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

    limits = [limit for each in after.values() for limit in limits_in(each, new.resolved)]
    classes = [calls.pair.forward.counterpart(each) for each in before.values() if isinstance(each, type)]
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
    for name in [each for each in changed if type(new[each]).__module__.startswith("hypothesis")]:
        calls.pair.answer.doubts.append(f"`{name}` has another Hypothesis strategy, whose values cannot be listed")
        changed.remove(name)
    return {each.name: each.shape for each in calls.later_shape().fields if each.name in changed} if changed else {}


def _annotations(terms: Terms) -> dict[str, Any]:
    """Of the value that the function's body sees."""
    found = {}
    for each in (each for each in terms.parameters if each.annotation is not each.empty):
        item: Any = terms.resolved(each.annotation)
        whole: dict[Any, Any] = {each.VAR_POSITIONAL: tuple[item, ...], each.VAR_KEYWORD: dict[str, item]}
        found[each.name] = whole.get(each.kind, item)
    if terms.owner and terms.parameters and terms.parameters[0].annotation is terms.owner:
        del found[terms.parameters[0].name]  # the receiver, which may be the class
    return found


def _defaults(terms: Terms) -> Arguments:
    variadic = {each.name: _EMPTY[each.kind]() for each in terms.parameters if each.kind in _EMPTY}
    return variadic | {each.name: each.default for each in terms.parameters if each.default is not each.empty}


def receiver_name(terms: Terms) -> str:
    return next(iter(read_signature(terms.function).parameters), "self")


def _receiver(terms: Terms) -> Callable[[Arguments], Arguments]:
    """A constructor's clauses also see the object that is being made."""
    if not (terms.is_constructor and terms.owner):
        return lambda arguments: arguments
    blank, name = ClassTerms(terms.owner).in_state, receiver_name(terms)
    if terms.attribute == "__new__":
        return lambda arguments: {name: terms.owner, **arguments}
    return lambda arguments: {name: blank({} if terms.attribute == "__init__" else arguments), **arguments}


def _reads(terms: Terms, name: str) -> bool:
    """Whether a clause may, also through a snapshot."""
    trees = [each.expression for each in (*terms.contracts.preconditions, *terms.contracts.postconditions)]
    return None in trees or any(
        getattr(node, "id", "") in (name, "_", "old", "OLD") for tree in trees if tree for node in ast.walk(tree)
    )
