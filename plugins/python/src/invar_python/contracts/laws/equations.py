"""What a law says of one input: equations, each side of which can be run and can be written as source."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from attrs import evolve

from invar_python.calling.arguments import parameters_of
from invar_python.calling.callee import Caller
from invar_python.calling.completion import MAX_ITEMS, Laziness
from invar_python.contracts.laws.binding import RESULT, BoundLaw
from invar_python.contracts.target import Target
from invar_python.engine.candidate import Candidate, Unbuildable
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import OMITTED, Choice, Many, Recipe, Record, Scalar, replaced, walk

_PLACEHOLDER = "\0result"
_ANY_COLLECTION = re.compile(r"[\w.]*\b(Iterable|Iterator|Collection|Sequence)\b[^|]*$")


class Endless(Exception):
    """Only the first items of an iterator are taken, which says nothing about the whole."""


class Side(NamedTuple):
    """One that `is_given` is an argument, and no call."""

    run: Callable[[], Any]
    source: Callable[[], str]
    is_given: bool = False


class Equations:
    """Every side builds arguments of its own, since a call may change them."""

    def __init__(self, target: Target, shape: Record, caller: Caller) -> None:
        self._target, self._shape, self._caller = target, shape, caller
        self._renderer = Renderer(vars(target.module))
        self._places = {field.name: index for index, field in enumerate(shape.fields)}
        self._defaults = {
            given.name: given.default for given in parameters_of(target) if given.default is not given.empty
        }

    def of(self, law: BoundLaw, recipe: Recipe, *, has_returned: bool) -> Iterator[tuple[Side, Side]]:
        """A call that raised a declared exception has no result to hand on, but another call should raise too."""
        if not law.applies_to(self._arguments(recipe)):
            return
        own = self._own(recipe)
        if law.kind == "agrees_with":
            yield own, self._partner(law, recipe)
        elif law.kind == "order_independent":
            others = (other for other in self._reordered(law, recipe) if other != recipe)
            yield from ((self._own(other), own) for other in others if self._is_valid(law, other))
        elif has_returned and law.kind == "idempotent":
            yield self._repeated(law.of[0].name, recipe), own
        elif has_returned:
            is_listed = bool(_ANY_COLLECTION.match(str(law.of[0].annotation)))
            sides = self._partner(law, recipe), self._given(law.of[0].name, recipe)
            yield (_listed(sides[0]), _listed(sides[1])) if is_listed else sides

    def _arguments(self, recipe: Recipe) -> dict[str, Any]:
        return {**self._defaults, **Candidate(self._shape, recipe).arguments()}

    def _call(self, arguments: dict[str, Any]) -> Any:
        result, laziness = self._caller.call(*self._shape.as_call(arguments)), self._caller.laziness
        if (laziness.is_generator or laziness.returns_iterator) and isinstance(result, list):
            return _whole(result)
        return result

    def _call_source(self, shape: Record, recipe: Recipe) -> str:
        return self._target.call_source(shape, recipe, drains_iterator=True)

    def _own(self, recipe: Recipe) -> Side:
        return Side(lambda: self._call(self._arguments(recipe)), lambda: self._call_source(self._shape, recipe))

    def _given(self, name: str, recipe: Recipe) -> Side:
        def source() -> str:
            index = self._places[name]
            written = self._renderer.source(self._shape.fields[index].shape, recipe[index])
            return written or self._renderer.literal(self._defaults[name])

        return Side(lambda: self._arguments(recipe)[name], source, is_given=True)

    def _repeated(self, name: str, recipe: Recipe) -> Side:
        own, index = self._own(recipe), self._places[name]

        def source() -> str:
            fields = list(self._shape.fields)
            fields[index] = evolve(fields[index], shape=Choice((_PLACEHOLDER,)), default=OMITTED)
            outer = self._call_source(Record(tuple(fields)), replaced(recipe, (index,), 0))
            return outer.replace(repr(_PLACEHOLDER), own.source())

        return Side(lambda: self._call({**self._arguments(recipe), name: own.run()}), source)

    def _partner(self, law: BoundLaw, recipe: Recipe) -> Side:
        """What it gives is awaited or drained, as the function's own result is."""
        partner, laziness = law.partner, Laziness()
        assert partner is not None

        def run() -> Any:
            nonlocal laziness
            arguments = self._arguments(recipe)
            result = partner.call({RESULT.name: self._call(arguments), **arguments} if law.of else arguments)
            is_stream = inspect.isasyncgen(result)
            is_generator = is_stream or isinstance(result, Iterator)
            laziness = Laziness(is_async=is_stream or inspect.iscoroutine(result), is_generator=is_generator)
            result = self._caller.consumer.finish(result, laziness)
            return _whole(result) if is_generator and isinstance(result, list) else result

        def source_of(name: str) -> str:
            return (self._own(recipe) if name == RESULT.name else self._given(name, recipe)).source()

        return Side(run, lambda: laziness.source(partner.source(self._renderer, source_of)))

    def _reordered(self, law: BoundLaw, recipe: Recipe) -> Iterator[Recipe]:
        """A swap and a rotation generate every order, so a function that ignores both on all inputs ignores order."""
        first, *others = (self._places[parameter.name] for parameter in law.of)
        if others:
            yield replaced(replaced(recipe, (first,), recipe[others[0]]), (others[0],), recipe[first])
            return
        for path, shape, items in walk(self._shape.fields[first].shape, recipe[first], (first,)):
            if isinstance(shape, Many) or (isinstance(shape, Scalar) and shape.kind in (str, bytes)):
                if len(items) > 1:
                    yield replaced(recipe, path, items[1:2] + items[:1] + items[2:])
                if len(items) > 2:
                    yield replaced(recipe, path, items[1:] + items[:1])
                return

    def _is_valid(self, law: BoundLaw, recipe: Recipe) -> bool:
        try:
            return self._shape.fits(recipe) and law.applies_to(self._arguments(recipe))
        except Unbuildable:
            return False


def _whole(items: list[Any]) -> list[Any]:
    if len(items) >= MAX_ITEMS:
        raise Endless
    return items


def _listed(side: Side) -> Side:
    """A parameter that takes any collection may get a tuple, which the inverse rightly gives back as a list."""
    return Side(lambda: list(side.run()), lambda: f"list({side.source()})", side.is_given)
