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


@frozen(kw_only=True)
class ContractLibrary:
    """A library that contracts are written with. `name` is its top-level module, and `reader` a `ContractReader`.

    `decorators` and `class_decorators` are the dotted names that put a contract on a function, and an invariant on a
    class. Where contracts `are_inherited`, an override with no decorator of its own is checked too. `environment` has
    the variables that switch all its contracts on, which a worker sets before it imports the project.
    """

    name: str
    summary: str
    reader: str
    decorators: tuple[str, ...]
    class_decorators: tuple[str, ...] = ()
    are_inherited: bool = False
    environment: tuple[tuple[str, str], ...] = ()


@frozen(kw_only=True)
class Audit:
    """Judges the checks themselves, once they have run: `run(AuditRun) -> Report`.

    The guard runs "weakening" for `--base`, "mutation" for `--mutation` and "coverage" for `--coverage`.
    """

    name: str
    summary: str
    run: str | Callable[..., Any]


@hookspec
def invar_contract_libraries() -> Iterable[ContractLibrary]:
    """Libraries whose contracts the guard verifies, besides invar_runtime's."""
    return ()


@hookspec
def invar_audits() -> Iterable[Audit]:
    """What answers the guard's `--base`, `--mutation` and `--coverage`."""
    return ()


@hookspec
def invar_searchers() -> Iterable[Searcher]:
    """Ways to search for arguments. Contract checks ask every one."""
    return ()
