"""Purity across files: the shortest chain of calls, or of imports, from the core to the outside world."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from invar_python import Finding
from invar_python_rules.effects import is_impure, is_io, is_listed

if TYPE_CHECKING:
    from invar_python import Codebase, Reference, Symbol

N = TypeVar("N", bound=Hashable)

_SHOWN = 12


def shortest_chains(
    starts: Iterable[N], look: Callable[[N], str | list[N]], label: Callable[[N], str]
) -> dict[N, list[str]]:
    """A chain for each node that leads to an end. `look` gives the end that a node has, or else the next nodes.

    A search forwards from `starts` finds the ends, and each node's predecessors. A breadth-first search backwards from
    all the ends at once then reaches every node by its shortest chain, so each node is looked at only once.
    """
    pending = list(dict.fromkeys(starts))
    before: dict[N, list[N]] = defaultdict(list, {start: [] for start in pending})
    chains: dict[N, list[str]] = {}
    for node in pending:
        if isinstance(found := look(node), str):
            chains[node] = [label(node), found]
            continue
        for successor in found:
            if successor not in before:
                pending.append(successor)
            before[successor].append(node)
    reached = list(chains)
    for node in reached:
        rest = chains[node] if len(chains[node]) < _SHOWN else [*chains[node][: _SHOWN - 3], "...", chains[node][-1]]
        for predecessor in before[node]:
            if predecessor not in chains:
                chains[predecessor] = [label(predecessor), *rest]
                reached.append(predecessor)
    return chains


def impure_chains(codebase: Codebase) -> Iterator[Finding]:
    settings = codebase.settings

    def counts(use: Reference) -> bool:
        name = codebase.dotted(use.symbol) if use.symbol else use.name
        return not (use.is_dormant or use.is_import or is_listed(name, settings.purity_pure))

    def look(function: Symbol) -> str | list[Symbol]:
        uses = [use for use in codebase.uses(function.path, function.name) if counts(use)]
        uses = [use for use in uses if not codebase.is_excused(use, "impure_call")]
        for use in uses:
            name = codebase.dotted(use.symbol) if use.symbol else use.name
            is_effect = is_impure(use.name, has_arguments=use.has_arguments) or is_io(use.name)
            if name == "os.environ" or (use.is_call and (is_effect or is_listed(name, settings.purity_impure))):
                return name.removeprefix("builtins.")
        return [callee for use in uses for callee in codebase.callees(use)]

    core = [path for path in codebase.selected if settings.strict_pure and codebase.zone(path) == "core"]
    calls = [(use, callee) for path in core for use in codebase.uses(path) for callee in codebase.callees(use)]
    # A listed name is reported where it is called, by the rule's other half.
    calls = [
        (use, callee)
        for use, callee in calls
        if counts(use)
        and not is_listed(codebase.dotted(callee), settings.purity_impure)
        and (callee.path, callee.name) != (use.path, use.holder)
    ]
    chains = shortest_chains((callee for _, callee in calls), look, codebase.dotted)
    for use, chain in {use: chains[callee] for use, callee in calls if callee in chains}.items():
        shown = " -> ".join([use.holder or "the module", *chain])
        yield Finding(use, f"the core reaches {chain[-1]}, which is not pure: {shown}", evidence={"chain": chain})


def import_chains(codebase: Codebase) -> Iterator[Finding]:
    def forbidden(use: Reference) -> str:
        return next(
            (module for module in codebase.settings.forbidden_imports if f"{use.name}.".startswith(f"{module}.")), ""
        )

    def imports(path: str) -> list[Reference]:
        return [imported for imported in codebase.imports(path) if not imported.is_dormant]

    def source(use: Reference) -> str:
        return use.symbol.path if use.symbol else use.module

    def look(path: str) -> str | list[str]:
        uses = [imported for imported in imports(path) if not imported.holder]
        further = [origin for origin in map(source, uses) if origin and codebase.zone(origin) != "core"]
        return next(filter(None, map(forbidden, uses)), further)

    uses = [use for path in codebase.selected if codebase.zone(path) == "core" for use in imports(path)]
    shell = [use for use in uses if source(use) and codebase.zone(source(use)) == "shell"]
    chains = shortest_chains(map(source, shell), look, str)
    found = {(use.path, use.line): (use, chains[source(use)]) for use in shell if source(use) in chains}
    for use in uses:
        if (name := forbidden(use)) and not f"{use.written}.".startswith(f"{name}."):
            found[use.path, use.line] = use, [use.written, name]
    for use, chain in found.values():
        yield Finding(use, f"the core imports {chain[-1]} indirectly: {' -> '.join(chain)}", evidence={"chain": chain})
