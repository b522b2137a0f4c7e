"""Putting a difference into words, and into a doctest."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from attrs import evolve

from invar_core import Masker
from invar_python.inputs import Builder, Renderer
from invar_python.search import Recipe, Record, abridged, replaced, shown
from invar_python.versions import doctests_for
from invar_verify_behaviour.live.contracts import is_newly_allowed
from invar_verify_behaviour.live.examples import examples_of, passing
from invar_verify_behaviour.live.judging import Contrast, Rank
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.pictures import Difference, written
from invar_verify_behaviour.live.sides import PRINTED, RESULT, Call
from invar_verify_behaviour.requests import Witness

_CONTEXT = 40
_PAST = {"returns": "returned", "raises": "raised", "yields": "yielded", "prints": "printed", "leaves": "left"}


def witness_of(pair: Pair, recipe: Recipe, cause: str, contrast: Contrast, before: Call, after: Call) -> Witness:
    call = pair.call_source(recipe)
    old, new = _phrases(contrast.difference, before, after)
    verb, _, rest = old.partition(" ")
    return Witness(
        call=call,
        before=old.removeprefix("returns "),
        after=new.removeprefix("returns "),
        message=f"{abridged(call)} {_PAST[verb]} {rest}, and now {new}",
        change=contrast.rank.name.lower(),
        cause=cause,
        is_weakening=contrast.rank == Rank.VALUE and is_newly_allowed(pair, recipe, after),
    )


def hanging_witness(pair: Pair, recipe: Recipe, cause: str, before: Call) -> Witness:
    call, old = pair.call_source(recipe), _ending(before)
    verb, _, rest = old.partition(" ")
    new = f"does not end within {pair.lead.subject.budget.call_seconds:g} s"
    message = f"{abridged(call)} {_PAST[verb]} {rest}, and now {new}"
    return Witness(
        call=call, before=old.removeprefix("returns "), after=new, message=message, change="hangs", cause=cause
    )


def _phrases(difference: Difference | None, before: Call, after: Call) -> tuple[str, str]:
    """Each starts with a verb, as in "returns 3"."""
    if difference is None:
        return _ending(before), _ending(after)
    part, steps = difference.path[0][1:-1], "".join(difference.path[1:])
    if part == PRINTED:
        return tuple(abridged(f"prints {call.behaviour.printed!r}") for call in (before, after))  # type: ignore[return-value]
    old, new = (_ending(call) if part == RESULT else _left(call, part) for call in (before, after))
    if old != new and "…" not in old + new and "<" not in old:
        return old, new
    # The whole values look alike, or are too long to read, so the part that differs is shown.
    place = f"returns a value with {_place('result', steps)}" if part == RESULT else f"leaves {_place(part, steps)}"
    if not steps:
        place = "returns" if part == RESULT else f"leaves {part} as"
    values = _around_the_difference(written(difference.before), written(difference.after))
    if values[0] == values[1]:
        values = (f"{values[0]} of type {difference.before[0]}", f"{values[1]} of type {difference.after[0]}")
    link = " as" * bool(steps)
    return f"{place}{link} {values[0]}", f"{place}{link} {values[1]}"


def _place(name: str, steps: str) -> str:
    """The step " len" stands for a call of `len`."""
    return re.sub(r"(.*) (repr|str|len|list)\b", r"\2(\1)", name + steps.replace("[(", "(").replace(")]", ")"))


def _around_the_difference(old: str, new: str) -> tuple[str, str]:
    alike = next((index for index, letters in enumerate(zip_longest(old, new)) if letters[0] != letters[1]), 0)
    start = max(alike - _CONTEXT, 0) if abridged(old) == abridged(new) != old else 0
    return abridged("…" * bool(start) + old[start:]), abridged("…" * bool(start) + new[start:])


def _ending(call: Call) -> str:
    behaviour = call.behaviour
    if behaviour.error is not None:
        return f"raises {type(behaviour.error).__name__}"
    if behaviour.probes is not None:
        return "returns a function"
    verb = "yields" if call.parts[RESULT][0] == "iterator" else "returns"
    return abridged(f"{verb} {call.camera.text(shown(behaviour.result))}")


def _left(call: Call, name: str) -> str:
    return abridged(f"leaves {name} as {call.camera.text(shown(call.arguments[name]))}")


def doctest_for(pair: Pair, recipe: Recipe, difference: Difference | None, after: Call) -> str:
    """One that passes on the new version and fails on the old, or ""."""
    seconds = pair.lead.subject.budget.call_seconds
    # A doctest may spell a value in ways that no mask would find, such as a list of its letters.
    if Masker.for_project(Path.cwd()).text(seen := written(after.picture)) != seen:
        return ""
    for calls in _ways_to_show(pair, recipe, difference, after):
        pair.new.enter()
        for text in doctests_for(pair.new.module, calls, seconds):
            examples, counts = examples_of(text), []
            for side in (pair.new, pair.old):
                side.enter()
                counts.append(len(passing(examples, side.module, seconds) or ()))
            if counts[0] == len(examples) > counts[1]:
                return text
    return ""


def _ways_to_show(pair: Pair, recipe: Recipe, difference: Difference | None, after: Call) -> Iterator[list[str]]:
    """Of several calls, the first makes `it`."""
    call = pair.call_source(recipe)
    part, steps = (difference.path[0][1:-1], "".join(difference.path[1:])) if difference else (RESULT, "")
    if part in (RESULT, PRINTED):
        yield [f"list({call})" if after.behaviour.was_drained else call]
        yield from ([[_place(call, steps)]] if steps else [[f"list({call})"]])
        return
    index, field = next((index, field) for index, field in enumerate(pair.shape.fields) if field.name == part)
    start = Renderer(vars(pair.lead.module)).source(field.shape, recipe[index])
    fields = replaced(pair.shape.fields, (index,), evolve(field, shape=Record((), factory=_It())))
    call = pair.call_source(replaced(recipe, (index,), ()), evolve(pair.shape, fields=fields))
    yield [start, call, "it"]
    yield [start, call, _place("it", steps)]


class _It(Builder):
    """Stands for the argument that a doctest has given a name."""

    def __call__(self, *parts: Any) -> None:
        return None

    def source(self, renderer: Any, *parts: Any) -> str:
        return "it"
