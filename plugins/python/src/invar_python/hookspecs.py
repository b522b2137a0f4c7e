"""The hooks that the python family adds."""

from collections.abc import Callable, Iterable
from typing import Any

from attrs import frozen

from invar_core import hookspec


@frozen(kw_only=True)
class Searcher:
    """Looks for arguments that satisfy a condition: `search(Search) -> Effort`, called in a worker.

    Searchers run by rising `order`, until one finds such arguments.
    """

    name: str
    summary: str
    search: str | Callable[..., Any]
    order: int = 50


@hookspec
def invar_searchers() -> Iterable[Searcher]:
    """Ways to search for arguments. Contract checks ask every one."""
    return ()
