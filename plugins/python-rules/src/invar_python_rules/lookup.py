"""What lies inside a node, answered from the module's index by position, so that no rule walks the tree again."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from invar_python import Definition, Module

N = TypeVar("N", bound=ast.AST)
Position = tuple[int, int]


def start(node: Any) -> Position:
    return node.lineno, node.col_offset


def end(node: Any) -> Position:
    return node.end_lineno, node.end_col_offset


class Lookup:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._by_kind: dict[type, list[Any]] = {}
        self._sorted_names: set[str] = set()
        self._reads: dict[str, list[ast.Name]] = defaultdict(list)
        for node in module.nodes(ast.Name):
            if type(node.ctx) is not ast.Store:
                self._reads[node.id].append(node)
        for change in module.nodes(ast.AugAssign):
            if isinstance(change.target, ast.Name):
                self._reads[change.target.id].append(change.target)

    def inside(self, outer: ast.AST, kind: type[N]) -> list[N]:
        """The nodes of a kind within `outer`, at any depth, in the file's order."""
        if kind not in self._by_kind:
            self._by_kind[kind] = sorted(self._module.nodes(kind), key=start)
        return _between(self._by_kind[kind], start(outer), end(outer))

    def own(self, function: Definition, kind: type[N]) -> list[N]:
        """The same for a function, without what its nested functions and classes hold."""
        return [node for node in self.inside(function.node, kind) if self._module.symbol_at(node) == function.name]

    def reads(self, name: str, first: Position = (0, 0), last: Position = (2**31, 0)) -> list[ast.Name]:
        """Where a name is read or deleted. A namesake in an inner scope counts, which can only hide a finding."""
        if name not in self._reads:
            return []
        if name not in self._sorted_names:
            self._sorted_names.add(name)
            self._reads[name].sort(key=start)
        return _between(self._reads[name], first, last)

    def mentions(self, outer: ast.AST, name: str) -> bool:
        return bool(self.reads(name, start(outer), end(outer)))


def _between(nodes: list[N], first: Position, last: Position) -> list[N]:
    return nodes[bisect_left(nodes, first, key=start) : bisect_left(nodes, last, key=start)]


@lru_cache(maxsize=1)
def lookup(module: Module) -> Lookup:
    """The rules run on one file after another, so they share the last one."""
    return Lookup(module)
