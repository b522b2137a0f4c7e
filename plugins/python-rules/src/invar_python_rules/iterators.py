"""The rule on predicates that read an iterator, which leaves nothing for the function or its caller."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule
from invar_python_rules.conditions import type_names
from invar_python_rules.lookup import lookup
from invar_python_rules.predicates import Predicate, predicates

if TYPE_CHECKING:
    from invar_python import Module

_ITERATORS = {"Iterator", "Generator", "AsyncIterator", "AsyncGenerator"}
_FILES = {"IO", "TextIO", "BinaryIO", "TextIOBase", "TextIOWrapper", "StringIO", "BytesIO", "BufferedReader"}
_READING_FUNCTIONS = {
    *(f"builtins.{name}" for name in ("all", "any", "sum", "min", "max", "sorted", "next", "anext")),
    *(
        f"builtins.{name}"
        for name in ("list", "tuple", "set", "frozenset", "dict", "zip", "map", "filter", "enumerate")
    ),
    *("collections.Counter", "collections.deque", "itertools.pairwise", "itertools.islice", "math.fsum", "math.prod"),
}
_READING_METHODS = {"read", "readline", "readlines", "__next__"}
_TOTAL = """
    from collections.abc import {0}

    from invar_runtime import pre

    @pre(lambda prices: all(price >= 0 for price in prices))
    def total(prices: {0}[int]) -> int:
        return sum(prices)
"""


@rule(
    severity=Severity.BLOCK,
    category="contracts",
    reason="deal and icontract leave the iterator empty. invar_runtime refuses one that it cannot copy.",
    bad=_TOTAL.format("Iterator"),
    good=_TOTAL.format("Sequence"),
    next_step="Take or return a sequence, or check each item where it is used.",
    cannot_detect=["An iterator that is not annotated as one", "Reading by a function of your own"],
)
def contract_consumes_iterator(module: Module) -> Iterator[Finding]:
    """A predicate reads from an iterator that the function or its caller still needs."""
    for predicate in predicates(module):
        if names := [name for name in predicate.taken if _can_be_used_up(module, predicate, name)]:
            read = {node.id for node in _read_from(module, predicate.code) if isinstance(node, ast.Name)}
            for name in filter(read.__contains__, names):
                yield Finding(predicate.node, f"this contract of {predicate.function.name} uses up {name!r}")


def _can_be_used_up(module: Module, predicate: Predicate, name: str) -> bool:
    function, annotation = predicate.function, predicate.annotation_of(name)
    types = type_names(module, annotation)
    is_result = predicate.form == "post" and (annotation is function.node.returns if annotation else name == "result")
    if predicate.decorator.startswith("invar_runtime."):
        # It winds files back, and the guard sees for itself whether a result can be copied.
        return not is_result and bool(types & _ITERATORS)
    if is_result and any(lookup(module).own(function, kind) for kind in (ast.Yield, ast.YieldFrom)):
        # deal judges each item of a generator that is not async.
        return not predicate.decorator.startswith("deal.") or isinstance(function.node, ast.AsyncFunctionDef)
    return bool(types & (_ITERATORS | _FILES))


def _read_from(module: Module, code: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(code):
        match node:
            case ast.comprehension(iter=source) | ast.For(iter=source) | ast.Starred(source):
                yield source
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[source]):
                yield source
            case ast.Call(ast.Attribute(source, method)) if method in _READING_METHODS:
                yield source
            case ast.Call(callee, arguments) if module.resolve(callee) in _READING_FUNCTIONS:
                yield from arguments
