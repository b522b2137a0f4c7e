"""Importing code so that it goes through each set in other orders.

The order of a set is the same all through one process, so running a function twice does not show what depends on it.
"""

import ast
import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

_REVERSED, _POPPED = "__invar_reversed__", "__invar_popped__"
_CONSUMERS = {
    *("chain", "deque", "enumerate", "extend", "filter", "fromkeys", "iter", "join", "list", "map", "max", "min"),
    *("sorted", "tuple", "zip", "product", "permutations", "combinations", "islice", "reduce", "Counter"),
}
_ORDERS: list[Callable[[list[Any]], list[Any]]] = [lambda items: items[::-1], lambda items: items[1:] + items[:1]]


@contextmanager
def with_sets_reversed(folder: str) -> Iterator[None]:
    """For the modules in `folder` that are imported inside the block."""
    vars(builtins).update({_REVERSED: _reversed, _POPPED: _popped})
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if not loader.path.startswith(folder):
            return plain(loader, name)
        tree = ast.parse(loader.get_data(loader.path))
        for node in list(ast.walk(tree)):
            _rewrite(node)
        return compile(tree, loader.path, "exec", dont_inherit=True, optimize=0)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
    try:
        yield
    finally:
        SourceFileLoader.get_code = plain  # type: ignore[method-assign]


def next_order() -> None:
    """Backwards and rotated take turns, since a result may read the same backwards. One call keeps to one order."""
    _ORDERS.reverse()


def _rewrite(node: ast.AST) -> None:
    match node:
        case ast.For() | ast.comprehension():
            node.iter = _through(_REVERSED, node.iter)
        case ast.Starred(ctx=ast.Load()) | ast.YieldFrom() | ast.Assign(targets=[ast.Tuple()]):
            node.value = _through(_REVERSED, node.value)
        case ast.Call(ast.Attribute(attr="pop") as method, []):
            method.value = _through(_POPPED, method.value)
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _CONSUMERS:
            node.args = [given if isinstance(given, ast.Starred) else _through(_REVERSED, given) for given in node.args]


def _through(function: str, value: ast.expr) -> ast.expr:
    name = ast.copy_location(ast.Name(function, ast.Load()), value)
    return ast.copy_location(ast.Call(name, [value], []), value)


def _reversed(value: Any) -> Any:
    return _ORDERS[0](list(value)) if type(value) in (set, frozenset) else value


def _popped(value: Any) -> Any:
    return _FromTheEnd(value) if type(value) is set and value else value


class _FromTheEnd:
    def __init__(self, items: set[Any]) -> None:
        self._items = items

    def pop(self) -> Any:
        self._items.remove(last := list(self._items)[-1])
        return last
