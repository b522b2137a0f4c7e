"""Results that a postcondition rejected and now accepts. They are searched for freely: no body need return them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from attrs import evolve

from invar_python.search import (
    Field,
    Many,
    Recipe,
    Record,
    Scalar,
    Shape,
    Trial,
    abridged,
    recipe_or_none,
    replaced,
    walk,
)
from invar_python.versions import ClassTerms, Terms
from invar_verify_strength.weakening.live.bodies import results_of
from invar_verify_strength.weakening.live.calls import Arguments, Calls, receiver_name
from invar_verify_strength.weakening.live.searching import PASSED, REFUSED, VersionPair, refusal, rejection
from invar_verify_strength.weakening.live.states import States

_REAL_CALLS = 150
_VARIED_CALLS = 40
_VARIED_PARTS = 6


class _Run(NamedTuple):
    """What a real body did, in today's objects and under today's names."""

    inputs: Recipe
    result: Any
    arguments: Arguments


class _Values:
    """A result, or a collection that the call may refill. It has the methods of `States`."""

    def __init__(self, pair: VersionPair, terms: Terms, shape: Shape, twin: Shape) -> None:
        self._pair, self._terms, self.shape, self._twin = pair, terms, shape, twin

    def recipe_of(self, value: Any) -> Recipe | None:
        return recipe_or_none(self.shape, value)

    def earlier(self, recipe: Recipe, instance: Any = None) -> Any:
        self._pair.turn_to(earlier=True)
        return _refilled(instance, self._twin.build(recipe))

    def later(self, recipe: Recipe, instance: Any = None) -> Any:
        self._pair.turn_to(earlier=False)
        return _refilled(instance, self.shape.build(recipe))

    def source(self, recipe: Recipe) -> str:
        self._pair.enter(earlier=False)
        return self._terms.source(self.shape, recipe)


def _refilled(instance: Any, value: Any) -> Any:
    if instance is not None:
        instance.clear()
        (instance.extend if isinstance(instance, list) else instance.update)(value)
    return value


def compare_results(calls: Calls, valid: Sequence[Recipe]) -> None:
    pair, old, new = calls.pair, calls.old, calls.new
    runs = _real_runs(calls, valid)
    result, changed = _result(calls, runs), dict(_changed_arguments(calls, runs))
    outcomes = [result, *changed.values()]
    size = len(calls.shape.fields)

    def rejected(terms: Terms, arguments: Arguments, outcome: Recipe, *, earlier: bool) -> Any:
        # Snapshots are taken first, as in a call.
        expectations = {clause: clause.expects(arguments) for clause in terms.contracts.postconditions}
        for (names, given), part in zip(changed.items(), outcome[1:], strict=True):
            (given.earlier if earlier else given.later)(part, arguments[names[not earlier]])
        value = (result.earlier if earlier else result.later)(outcome[0])
        return rejection("postcondition", expectations, lambda clause: expectations[clause](value))

    def judge(recipe: Recipe) -> Trial:
        inputs, outcome = recipe[:size], recipe[size:]
        if refusal(old, before := calls.earlier(inputs)) or refusal(new, today := calls.later(inputs)):
            return REFUSED
        if rejected(new, today, outcome, earlier=False):
            return REFUSED
        pair.turn_to(earlier=True)
        why = rejected(old, before, outcome, earlier=True)
        return why.trial() if why else PASSED

    parts = [Field(f"outcome {index}", outcome.shape) for index, outcome in enumerate(outcomes)]
    seen = [
        (
            run.inputs,
            (result.recipe_of(run.result), *(value.recipe_of(run.arguments[n[1]]) for n, value in changed.items())),
        )
        for run in runs
    ]
    starts = _starts([value for value in seen if None not in value[1]], Record(tuple(parts)))
    code = [*old.code, *new.code, old.owner, new.owner]
    found, _ = pair.search("results", [*calls.shape.fields, *parts], judge, code, starts)
    if found:
        (recipe, why), call = found, calls.source(found[0][:size])
        value, *states = (outcome.source(part) for outcome, part in zip(outcomes, recipe[size:], strict=True))
        after = {names[1]: state for names, state in zip(changed, states, strict=True)}
        leaving = "".join(f", and leave `{name}` as {abridged(state)}" for name, state in after.items())
        verb = "yield" if new.yields else "return"
        message = f"{abridged(call)} may now {verb} {abridged(value)}{leaving}; {why} rejected that"
        evidence: dict[str, Any] = {
            "call": call,
            "result": value,
            "predicate": why.by,
            **({"after": after} if after else {}),
        }
        pair.answer.report(message, change=why.kind, **evidence, now=[c.source for c in new.contracts.postconditions])


def _real_runs(calls: Calls, valid: Sequence[Recipe]) -> list[_Run]:
    """Today's body comes first: a postcondition is most often weakened to let its results through."""
    pair = calls.pair

    def today(recipe: Recipe) -> list[_Run]:
        arguments = calls.later(recipe)
        return [_Run(recipe, result, arguments) for result in results_of(calls.new, arguments)]

    def before(recipe: Recipe) -> list[_Run]:
        results = results_of(calls.old, arguments := calls.earlier(recipe))
        results, moved = pair.forward.value((results, {calls.names.get(k, k): v for k, v in arguments.items()}))
        return [_Run(recipe, result, {**calls.later(recipe), **moved}) for result in results]

    if not pair.runs_body or calls.old.is_skipped or calls.new.is_skipped:
        return []
    spread = [*valid[:_VARIED_CALLS], *valid[_VARIED_CALLS :: len(valid) // _REAL_CALLS + 1]]
    pair.enter(earlier=False)
    runs = pair.attempted(partial(today, recipe) for recipe in spread)
    pair.enter(earlier=True)
    runs += pair.attempted(partial(before, recipe) for recipe in spread[:_VARIED_CALLS])
    pair.enter(earlier=False)
    return [run for of_one_call in runs for run in of_one_call]


def _result(calls: Calls, runs: list[_Run]) -> States | _Values:
    pair, old, new = calls.pair, calls.old, calls.new
    samples = [run.result for run in runs]
    if new.attribute == "__new__" and old.owner and new.owner:
        return _states(pair, old.owner, new.owner, samples)
    shape = new.results([None] if new.is_constructor else samples)
    return _Values(pair, new, shape, pair.back.shape(shape))


def _states(pair: VersionPair, old: type, new: type, seen: list[Any]) -> States:
    states = States(pair, ClassTerms(old), ClassTerms(new), seen[:_VARIED_CALLS])
    pair.back.shape(states.shape)  # made before a solver watches
    return states


def _changed_arguments(calls: Calls, runs: list[_Run]) -> Iterator[tuple[tuple[str, str], States | _Values]]:
    """The arguments whose state after the call is a part of its result, by their names in each version."""
    pair, old, new = calls.pair, calls.old, calls.new
    words = {word for clause in old.contracts.postconditions for word in re.findall(r"\w+", clause.source)}
    is_opaque = any(clause.expression is None for clause in old.contracts.postconditions)
    if old.is_constructor and old.owner and new.owner:
        if old.attribute != "__new__":
            names = receiver_name(old), receiver_name(new)
            yield names, _states(pair, old.owner, new.owner, [run.arguments[names[1]] for run in runs])
        return
    is_procedure = old.result_annotation is None or (runs and all(run.result is None for run in runs))
    for field in calls.shape.fields:
        today, shape = calls.names.get(field.name), field.shape
        if today is None or not (is_opaque or field.name in words or words & {"OLD", "_"}):
            continue
        shape = shape.fields[0].shape if isinstance(shape, Record) and shape.style == "history" else shape
        if not (is_procedure or _was_changed(calls, today, runs)):
            continue
        if isinstance(shape, Many) and shape.container in (list, set, dict):
            shape = evolve(shape, min_size=0, max_size=None)
            yield (field.name, today), _Values(pair, new, pair.forward.shape(shape), shape)
        elif isinstance(cls := getattr(shape, "factory", None), type) and _can_change(cls):
            counterpart = pair.forward.counterpart(cls)
            if counterpart is not cls:  # one of the project's own
                yield (field.name, today), _states(pair, cls, counterpart, [run.arguments[today] for run in runs])


def _can_change(cls: type) -> bool:
    is_frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    return not is_frozen and not issubclass(cls, tuple | str | bytes | int | float | frozenset)


def _was_changed(calls: Calls, name: str, runs: list[_Run]) -> bool:
    def differs(run: _Run) -> bool:
        before, after = calls.later(run.inputs)[name], run.arguments[name]
        return repr(getattr(before, "__dict__", before)) != repr(getattr(after, "__dict__", after))

    return any(calls.pair.attempted(partial(differs, run) for run in runs[:_VARIED_CALLS]))


def _starts(seen: list[tuple[Recipe, Recipe]], shape: Record) -> Iterator[Recipe]:
    """Real outcomes, and then near misses, which a tight postcondition leaves chance little room to find."""
    yield from ((*inputs, *outcome) for inputs, outcome in seen)
    for inputs, outcome in seen[:: len(seen) // _VARIED_CALLS + 1]:
        for path, part_shape, part in islice(walk(shape, outcome), 1, _VARIED_PARTS + 1):
            for other in (*inputs, *_near(part_shape, part)):
                yield (*inputs, *replaced(outcome, path, other))


def _near(shape: Shape, part: Any) -> Iterator[Recipe]:
    if isinstance(shape, Many) or (isinstance(shape, Scalar) and shape.kind in (str, bytes)):
        yield from (part[::-1], part[1:], part[:-1], part + part[-1:], part[:1] * len(part), part[:0])
    if isinstance(shape, Scalar) and shape.kind is str:
        yield from (part.swapcase(), f" {part}", f"{part} ")
    elif isinstance(shape, Scalar) and shape.kind is not bytes:
        with suppress(ArithmeticError):
            yield from (part + 1, part - 1, -part, part * 2)
    if isinstance(shape, Scalar) and shape.kind is float:
        yield from (part + sign * 10.0**-digits for digits in (2, 4, 7, 10) for sign in (1, -1))
