"""A function made ready for searches: how to call it, and what inputs it takes."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import frozen

from invar_python.calling.behaviour import Behaviour, observe
from invar_python.calling.callee import Callee, Caller
from invar_python.engine.candidate import Condition
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.engine.search import Search
from invar_python.engine.searchers import Exploration, explore
from invar_python.jobs import Budget


@frozen(kw_only=True)
class Subject:
    """`examples` are inputs known to be valid, such as its doctests'. `searchers` holds addresses by name."""

    target: Callee
    caller: Caller
    shape: Record
    constants: Constants
    examples: tuple[Recipe, ...]
    budget: Budget
    searchers: Mapping[str, str]

    def search(self, condition: Condition) -> Search:
        """One that has tried nothing yet."""
        return Search(self.shape, condition, self.constants, self.budget)

    def explore(self, search: Search, starts: Mapping[str, Iterable[Recipe]]) -> Exploration:
        """Try the named inputs, and then ask every searcher. Call it inside `search.running()`."""
        return explore(search, starts, self.searchers)

    def observe(self, arguments: dict[str, Any]) -> Behaviour:
        """What a call does. It is confined only if a condition or a `Confinement` makes it."""
        return observe(self.caller, self.shape, arguments)

    def call_source(self, recipe: Recipe) -> str:
        return self.target.call_source(self.shape, recipe)
