"""Asking each searcher in turn."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from attrs import define, field

from invar_core import describe_exception, resolve
from invar_python.engine.inputs.shapes import Recipe
from invar_python.engine.search import Effort, Search, SearchOver

_FEW_VALID = 30


@define
class Hunt:
    """`finder` names what was running when the search ended."""

    finder: str = ""
    efforts: dict[str, Effort] = field(factory=dict)

    def __str__(self) -> str:
        return "; ".join(
            f"{name}: {effort.detail}" if effort.basis else f"{name}: gave up, {effort.detail}"
            for name, effort in self.efforts.items()
        )


def hunt(search: Search, starts: Mapping[str, Iterable[Recipe]], searchers: Mapping[str, str]) -> Hunt:
    """Try the known inputs in `starts`, and then the searchers at the given addresses."""
    result = Hunt()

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
