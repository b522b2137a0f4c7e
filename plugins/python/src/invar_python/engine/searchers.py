"""Asking each searcher in turn."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from attrs import define, field

from invar_core import Basis, describe_exception, resolve
from invar_python.engine.inputs.callers import use_callers
from invar_python.engine.inputs.input_types import use_input_types
from invar_python.engine.inputs.shapes import Recipe
from invar_python.engine.search import Effort, Search, SearchOver
from invar_python.jobs import SearchRequest

_FEW_VALID = 30


def load_searchers(request: SearchRequest) -> None:
    """Call it first: before the project's folders can shadow the engines, and before the worker is copied."""
    use_input_types(request.input_types)
    use_callers(request.passed)
    for address in (*request.searchers.values(), *request.eager_inputs):
        with suppress(Exception):  # reported where it is needed
            resolve(address)


@define
class Exploration:
    """What each searcher did. `finder` names the searcher, or the known inputs, that gave the search its find."""

    finder: str = ""
    efforts: dict[str, Effort] = field(factory=dict)

    @property
    def claims(self) -> set[Basis]:
        return {effort.basis for effort in self.efforts.values() if effort.basis}

    @property
    def ran_out_of_time(self) -> bool:
        return any(effort.ran_out_of_time for effort in self.efforts.values())

    def __str__(self) -> str:
        return "; ".join(
            f"{name}: {effort.detail}" if effort.basis else f"{name}: gave up, {effort.detail}"
            for name, effort in self.efforts.items()
        )


def explore(search: Search, starts: Mapping[str, Iterable[Recipe]], searchers: Mapping[str, str]) -> Exploration:
    """Try the known inputs in `starts`, and then the searchers at the given addresses.

    Call it inside `search.running()`. It ends at the first find.
    """
    result = Exploration()

    def credit(name: str, earlier: object) -> None:
        if search.found is not earlier:
            result.finder = name

    def ask(name: str) -> None:
        earlier = search.found
        try:
            result.efforts[name] = resolve(searchers[name])(search)
        except Exception as error:
            result.efforts[name] = Effort(None, f"it crashed ({describe_exception(error)})")
        finally:
            credit(name, earlier)

    with suppress(SearchOver):
        for name, recipes in starts.items():
            earlier = search.found
            try:
                for recipe in recipes:
                    search.attempt(recipe)
            finally:
                credit(name, earlier)
        starved: dict[str, int] = {}
        for name in searchers:
            ask(name)
            if len(search.valid) < _FEW_VALID:
                starved[name] = len(search.valid)
        # A solver may have found valid inputs for a sampler to vary.
        for name, had in starved.items():
            if len(search.valid) > had:
                ask(name)
    return result
