"""Calls that pass one object for two parameters, as `transfer(account, account, 5)` does."""

from collections.abc import Callable
from typing import Any

from attrs import evolve, frozen

from invar_python.engine.inputs.constants import can_change
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Choice, Recipe, Record, replaced

_PLACEHOLDER = "\0shared"


@frozen(eq=False, kw_only=True)
class Aliased(Record):
    """Arguments of which the one at `second` is replaced by the very object at `first`."""

    first: int
    second: int

    @property
    def names(self) -> tuple[str, str]:
        return self.fields[self.first].name, self.fields[self.second].name

    def values(self, recipe: Recipe) -> dict[str, Any]:
        built, (first, second) = super().values(recipe), self.names
        if type(built[first]) is not type(built[second]) or not can_change(built[first]):
            raise ValueError("the arguments cannot be one object that changes")
        return built | {second: built[first]}

    def source(self, recipe: Recipe, renderer: Renderer, call_source: Callable[[Record, Recipe], str]) -> str:
        shared = renderer.source(self.fields[self.first].shape, recipe[self.first])
        fields = list(self.fields)
        for index in (self.first, self.second):
            fields[index] = evolve(fields[index], shape=Choice((_PLACEHOLDER,)))
            recipe = replaced(recipe, (index,), 0)
        call = call_source(Record(tuple(fields)), recipe).replace(repr(_PLACEHOLDER), "it")
        return f"(lambda it: {call})({shared})"
