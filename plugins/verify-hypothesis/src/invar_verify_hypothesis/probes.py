"""Watching which branches a call takes, and what its comparisons compare.

Each function is compiled again from its source, with probes. A probe notes a value and hands it on:

    if total > limit:        if note(1, total) > note(2, limit):
        return 0                 note(3, None)
                                 return 0

The copy stands in for the function's code during one call only. It is used only if the same source without probes
compiles to the code that is running, so a file that was edited or rewritten on import is left alone.
"""

import ast
import linecache
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType
from typing import Any, NamedTuple, TypeVar

from attrs import define, field

T = TypeVar("T")

# A constant that the recorder replaces after compiling, so that no name is added to the user's module.
_PLACEHOLDER = "\0recorder"
_MAX_VISITS = 6
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BRANCHING = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.match_case)
_DIVISIONS = (ast.Div, ast.FloorDiv, ast.Mod)
_NUMBER_PARSERS = ("int", "float", "Decimal")
_LOOKUPS = {
    *("count", "endswith", "find", "get", "index", "partition", "removeprefix", "removesuffix", "replace", "rfind"),
    *("rpartition", "rsplit", "split", "startswith"),
}


class Relation(Enum):
    ORDER = "`left < right`, `left == right` and the like. A divisor is compared with zero"
    MEMBERSHIP = "`left in right`, or a call that looks for it, as `right.find(left)` does"
    NUMERAL = "`left` is read as a number"


class Comparison(NamedTuple):
    """The `visit`th time that a call made the comparison at `site`."""

    site: int
    visit: int
    left: Any
    right: Any
    relation: Relation


class Trace(NamedTuple):
    visits: dict[int, int]
    comparisons: list[Comparison]


@define(eq=False)
class _Recorder:
    visits: dict[int, int] = field(factory=dict)
    values: list[tuple[int, int, Any]] = field(factory=list)

    def note(self, site: int, value: T) -> T:
        visit = self.visits[site] = self.visits.get(site, 0) + 1
        if visit <= _MAX_VISITS:
            self.values.append((site, visit, value))
        return value


class Probes:
    def __init__(self, functions: Iterable[FunctionType]) -> None:
        self._recorder = _Recorder()
        self._inserter = _Inserter()
        by_file = defaultdict(list)
        for function in dict.fromkeys(functions):
            by_file[function.__code__.co_filename].append(function)
        self._copies: list[tuple[FunctionType, CodeType]] = []
        for file, members in by_file.items():
            with suppress(SyntaxError, ValueError, RecursionError):
                copies = self._copies_in(file, {member.__code__.co_firstlineno for member in members})
                self._copies += [(member, copies[member.__code__]) for member in members if member.__code__ in copies]

    def watch(self, call: Callable[[], T]) -> tuple[T, Trace]:
        self._recorder.visits, self._recorder.values = {}, []
        originals = [(function, function.__code__) for function, _ in self._copies]
        try:
            for function, copy in self._copies:
                function.__code__ = copy
            result = call()
        finally:
            for function, original in originals:
                function.__code__ = original
        return result, Trace(self._recorder.visits, list(self._comparisons()))

    def _comparisons(self) -> Iterator[Comparison]:
        latest: defaultdict[int, Any] = defaultdict(int)
        for site, visit, value in self._recorder.values:
            latest[site] = value
            if operands := self._inserter.comparisons.get(site):
                left, right, relation = operands
                yield Comparison(site, visit, latest[left], latest[right], relation)

    def _copies_in(self, file: str, lines: set[int]) -> dict[CodeType, CodeType]:
        """The copy with probes of each code object, in the top-level definitions that hold these lines."""
        tree = ast.parse("".join(linecache.getlines(file)))
        wanted = {node for node in tree.body if not lines.isdisjoint(_lines_of(node))}
        tree.body = [node for node in tree.body if node in wanted or not isinstance(node, _DEFINITIONS)]
        plain = compile(tree, file, "exec", dont_inherit=True)
        tree.body = [self._inserter.visit(node) if node in wanted else node for node in tree.body]
        probed = self._with_recorder(compile(tree, file, "exec", dont_inherit=True))
        return dict(zip(_nested(plain), _nested(probed), strict=True))

    def _with_recorder(self, constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return constant.replace(co_consts=tuple(map(self._with_recorder, constant.co_consts)))
        return self._recorder if type(constant) is str and constant == _PLACEHOLDER else constant


def _lines_of(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class _Inserter(ast.NodeTransformer):
    """Numbers its probes. By the site that ends it, a comparison has the sites of its operands. Site 0 holds zero."""

    def __init__(self) -> None:
        self.comparisons: dict[int, tuple[int, int, Relation]] = {}
        self._site = 0

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        match node:
            case ast.Compare(left, operators, comparators) if not isinstance(operators[0], ast.Is | ast.IsNot):
                node.left = self._probe(left)
                for index, operator in enumerate(operators):
                    comparators[index] = self._probe(comparators[index])
                    relation = Relation.MEMBERSHIP if isinstance(operator, ast.In | ast.NotIn) else Relation.ORDER
                    self.comparisons[self._site] = (self._site - 1, self._site, relation)
            case ast.BinOp(_, operator, right) if isinstance(operator, _DIVISIONS) and type(right) is not ast.Constant:
                node.right = self._probe(right)
                self.comparisons[self._site] = (self._site, 0, Relation.ORDER)
            case ast.Call(ast.Attribute(holder, name) as method, [sought, *_]) if name in _LOOKUPS:
                if not isinstance(sought, ast.Starred):
                    method.value, node.args[0] = self._probe(holder), self._probe(sought)
                    self.comparisons[self._site] = (self._site, self._site - 1, Relation.MEMBERSHIP)
            case ast.Call(ast.Name(name), [text]) if name in _NUMBER_PARSERS and not isinstance(text, ast.Starred):
                node.args[0] = self._probe(text)
                self.comparisons[self._site] = (self._site, 0, Relation.NUMERAL)
            case ast.BoolOp(_, values):
                values[1:] = map(self._probe, values[1:])
            case ast.IfExp(_, body, orelse):
                node.body, node.orelse = self._probe(body), self._probe(orelse)
            case _ if isinstance(node, _BRANCHING):
                for block in filter(None, (node.body, getattr(node, "orelse", None))):
                    mark = self._probe(ast.copy_location(ast.Constant(None), block[0]))
                    block.insert(0, ast.copy_location(ast.Expr(mark), block[0]))
        return node

    def _probe(self, value: ast.expr) -> ast.expr:
        self._site += 1
        recorder, site = ast.Constant(_PLACEHOLDER), ast.Constant(self._site)
        method = ast.Attribute(recorder, "note", ast.Load())
        call = ast.Call(method, [site, value], [])
        for node in (recorder, site, method, call):
            ast.copy_location(node, value)
        return call
