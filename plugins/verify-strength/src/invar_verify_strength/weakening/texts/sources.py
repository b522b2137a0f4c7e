"""One version's files as syntax trees, with their definitions and what binds each top-level name."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from attrs import frozen

from invar_python import Function, SourceFile
from invar_python.versions import Version

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_RAISES = "invar_runtime.raises"


@frozen(eq=False)
class Unit:
    """A function or class; or a name that is given a wrapped function. `holders` are around it, outermost first."""

    file: SourceFile
    function: Function
    node: Definition | ast.stmt
    holders: tuple[Definition, ...] = ()

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def word(self) -> str:
        return getattr(self.node, "name", self.name)

    @property
    def subject(self) -> str:
        return f"{self.file.path}::{self.name}"

    @property
    def may_have_terms(self) -> bool:
        return may_have_terms(self.function)


def may_have_terms(function: Function) -> bool:
    return function.has_contract or function.may_have_contract or _RAISES in function.decorators


class Source:
    def __init__(self, version: Version, path: str) -> None:
        self._version, self.path = version, path
        try:
            self.tree = ast.parse(version.read(path) or b"")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.tree = ast.Module([], [])  # the file's `problem` says why

    @cached_property
    def units(self) -> list[Unit]:
        file = self._version.file(self.path)
        listed = {function.line: function for function in file.functions}
        units = []
        for node, holders in _definitions(self.tree, ()):
            name = ".".join(definition.name for definition in (*holders, node))
            unlisted = Function(name=name, line=node.lineno, end_line=0, is_class=isinstance(node, ast.ClassDef))
            if (function := listed.pop(node.lineno, unlisted)) is not unlisted or function.is_class:
                units.append(Unit(file, function, node, holders))
        assignments = (node for node in ast.walk(self.tree) if isinstance(node, ast.Assign | ast.AnnAssign) and listed)
        return units + [
            Unit(file, listed.pop(assignment.lineno), assignment)
            for assignment in assignments
            if assignment.lineno in listed
        ]

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt | str]]:
        """By name: statements, and the dotted names of imports. "*" has star imports, and "" all other statements."""
        found: dict[str, list[ast.stmt | str]] = {}
        for statement in self.tree.body:
            for name, binding in _bound_by(statement):
                found.setdefault(name, []).append(binding)
        return found

    @cached_property
    def words(self) -> dict[str, set[str]]:
        """Those in the text of each name's bindings."""
        lines = (self._version.read(self.path) or b"").splitlines()

        def text(part: ast.stmt | str) -> str:
            if isinstance(part, str):
                return part
            first = min(node.lineno for node in (part, *getattr(part, "decorator_list", ())))
            return b" ".join(lines[first - 1 : part.end_lineno]).decode(errors="replace")

        return {
            name: set(re.findall(r"\w+", " ".join(map(text, statements)))) for name, statements in self.bindings.items()
        }


class Sources(dict[str, Source]):
    def __init__(self, version: Version, edited: Iterable[str]) -> None:
        self.version, self._edited = version, sorted(version.paths.intersection(edited))

    @cached_property
    def patches(self) -> dict[str, list[tuple[str, ast.stmt]]]:
        """The edited files' loose statements that may change another module's value, by the names on the way to it."""
        found: dict[str, list[tuple[str, ast.stmt]]] = {}
        for path in self._edited:
            for statement in (
                statement for statement in self[path].bindings.get("", ()) if isinstance(statement, ast.stmt)
            ):
                for name in sorted(set(_changed_in_place(statement))):
                    found.setdefault(name, []).append((path, statement))
        return found

    def __missing__(self, path: str) -> Source:
        return self.setdefault(path, Source(self.version, path))


def _definitions(node: ast.AST, holders: tuple[Definition, ...]) -> Iterator[tuple[Definition, tuple[Definition, ...]]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, DEFINITIONS):
            yield child, holders
            yield from _definitions(child, (*holders, child))
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, holders)


def _changed_in_place(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Expr(ast.Call(ast.Name("setattr"), [_, ast.Constant(str(name)), *_])):
                yield name
            case (
                ast.Expr(ast.Call(ast.Attribute(target)))
                | (ast.Attribute(ctx=ast.Store() | ast.Del()) as target)
                | ast.Subscript(target, ctx=ast.Store() | ast.Del())
            ):
                yield from re.findall(r"\w+", ast.unparse(target))


def imported_by(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, with the dotted name that it stands for."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield (alias.asname, alias.name) if alias.asname else (alias.name.partition(".")[0],) * 2
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (f"{node.module}." if node.module else "")
        yield from ((alias.asname or alias.name, module + alias.name.strip("*")) for alias in node.names)


def _bound_by(statement: ast.stmt) -> Iterator[tuple[str, ast.stmt | str]]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            yield from imported_by(statement)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield statement.name, statement
            shared = (node.names for node in ast.walk(statement) if isinstance(node, ast.Global))
            yield from ((name, statement) for names in shared for name in names)
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            yield name, statement
        case ast.Expr(ast.Constant()) | ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()]), orelse=[]):
            pass
        case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
            yield from (name for inner in statement.body for name in _bound_by(inner))
        case _:
            yield "", statement
            for node in ast.walk(statement):
                yield from imported_by(node)
