"""One input as a condition meets it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.engine.trials import Trial


class Unbuildable(Exception):
    """A constructor refused a part of the input. Let it pass: the search counts the input as not valid."""


class Candidate:
    """The recipe may hold a solver's symbolic values, so a condition uses the arguments as any caller would."""

    __slots__ = ("_shape", "is_building", "recipe")

    def __init__(self, shape: Record, recipe: Recipe) -> None:
        self._shape = shape
        self.recipe = recipe
        self.is_building = False

    def arguments(self) -> dict[str, Any]:
        """By name, and new each time, since a call may change them. Raises `Unbuildable`."""
        self.is_building = True
        try:
            arguments = self._shape.values(self.recipe)
        except (Exception, SystemExit) as error:
            raise Unbuildable from error
        self.is_building = False
        return arguments


Condition: TypeAlias = Callable[[Candidate], Trial]
