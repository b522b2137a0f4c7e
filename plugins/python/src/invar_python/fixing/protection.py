"""Telling whether an edit changes a contract, or any code that one uses.

Use is followed by name, without regard to types. That protects too much at times, which only withholds a fix.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from invar_python.fixing.docstrings import examples_in
from invar_python.fixing.source import Source, Unfixable
from invar_python.static.facts import is_derived
from invar_python.static.files.discovery import read_source
from invar_python.static.files.parsing import text_of
from invar_python.static.scanning.scan import Scan
from invar_python.static.syntax.module import Module
from invar_python.static.syntax.scopes import FunctionNode, parameters_of
from invar_python.uninstalled import CONTRACT_LIBRARIES

_ANYWHERE = ""
_Name = tuple[str, str]
"""The file in which a name is looked up, or `_ANYWHERE`, and the name."""
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Protection:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    def check(self, path: str, old: Source, new: Source) -> None:
        """Raises `Unfixable`."""
        try:
            before, after = _File(self._scan, path, old), _File(self._scan, path, new)
            for owner, examples in before.examples.items():
                if after.examples.get(owner, [])[: len(examples)] != examples:
                    raise Unfixable("it would change a doctest")
            if _shape(old.tree) == _shape(new.tree):
                return
            if before.declarations() != after.declarations():
                raise Unfixable("it would change a contract, a decorator or a contracted signature")
            for name in sorted({*before.bindings, *after.bindings}):
                is_used = (path, name) in self._used or (_ANYWHERE, name) in self._used
                if is_used and before.meaning(name) != after.meaning(name):
                    raise Unfixable(f"it would change {name!r}, which a contract may use")
        except RecursionError:
            raise Unfixable("the code is nested too deeply to tell whether a contract would change") from None

    @cached_property
    def _used(self) -> set[_Name]:
        pending: list[_Name] = []
        leads_to: dict[_Name, set[_Name]] = defaultdict(set)
        for path in self._scan.project.files:
            try:
                file = _File(self._scan, path, Source(read_source(f"{self._scan.project.context.root}/{path}")))
            except (OSError, SyntaxError, ValueError):
                continue  # the guard reports it, and none of its contracts can run
            pending += [*(name for _, node in file.contracts for name in file.reads(node)), (path, "*")]
            for bound, nodes in file.bindings.items():
                for place in (path, _ANYWHERE):
                    leads_to[place, bound].update(name for node in nodes for name in file.reads(node))
        used: set[_Name] = set()
        while pending:
            if (name := pending.pop()) not in used:
                used.add(name)
                pending += leads_to.get(name, ())
        return used


class _File:
    def __init__(self, scan: Scan, path: str, source: Source) -> None:
        surroundings = scan.analyses[path]["surroundings"]
        self._module = Module(path, text_of(source.data), source.tree, scan.project.settings, surroundings)
        functions = scan.project.files[path].functions
        self._contracted = {
            function.name.partition("@")[0]
            for function in functions
            if function.has_contract or function.may_have_contract
        }

    @cached_property
    def examples(self) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for node in (self._module.tree, *self._definitions):
            with suppress(Unfixable):
                found[self._owner(node)] += examples_in(ast.get_docstring(node, clean=False) or "")
        return found

    @cached_property
    def contracts(self) -> list[tuple[str, ast.AST]]:
        """Each with the name of the definition that it belongs to."""
        found: list[tuple[str, ast.AST]] = []
        for node in self._definitions:
            owner = self._owner(node)
            if owner in self._contracted:
                head = node.bases if isinstance(node, ast.ClassDef) else filter(None, (node.args, node.returns))
                found += [(owner, part) for part in (*node.decorator_list, *getattr(node, "type_params", ()), *head)]
        for call in sorted(self._module.nodes(ast.Call), key=_start):
            name = self._module.resolve(call.func)
            if name.partition(".")[0] in CONTRACT_LIBRARIES or is_derived(name):
                found.append((self._owner(call), call))
        return found

    def declarations(self) -> list[object]:
        decorators = [(self._owner(node), decorator) for node in self._definitions for decorator in node.decorator_list]
        return [(owner, _shape(node)) for owner, node in (*decorators, *self.contracts)]

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """For each name that a predicate can see, the code that gives it its value."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for name, node in self._bound_in(self._module.tree):
            found[name].append(node)
        return found

    def meaning(self, name: str) -> list[object]:
        return [_shape(binding) for binding in self.bindings.get(name, ())]

    def reads(self, node: ast.AST, hidden: frozenset[str] = frozenset()) -> Iterator[_Name]:
        if isinstance(node, ast.Name) and node.id not in hidden:
            yield _ANYWHERE if "*" in self.bindings else self._module.path, node.id
        elif isinstance(node, ast.Attribute):
            yield _ANYWHERE, node.attr
        elif isinstance(node, ast.ImportFrom):
            yield from ((_ANYWHERE, alias.name) for alias in node.names)
        inner = hidden
        body: list[ast.AST] = []
        if isinstance(node, FunctionNode | ast.Lambda):
            inner |= {parameter.arg for parameter in parameters_of(node.args)}
            body = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        for child in ast.iter_child_nodes(node):
            yield from self.reads(child, inner if child in body else hidden)

    def _bound_in(self, holder: ast.Module | ast.ClassDef | FunctionNode) -> Iterator[tuple[str, ast.AST]]:
        for node in holder.body:
            if isinstance(node, ast.Import):
                yield from ((_imported(alias), ast.Import([alias])) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (
                    (_imported(alias), ast.ImportFrom(node.module, [alias], node.level)) for alias in node.names
                )
            elif isinstance(node, ast.ClassDef):
                # Its ordinary methods count only where they are named.
                implicit = [member for member in node.body if not _is_ordinary_method(member) and not _is_text(member)]
                yield from (
                    (node.name, part) for part in (*node.decorator_list, *node.bases, *node.keywords, *implicit)
                )
                yield node.name, ast.Pass()
                yield from self._bound_in(node)
            elif isinstance(node, FunctionNode):
                shared = (name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names)
                yield from ((name, node) for name in (node.name, *shared))
                if any(function.startswith(f"{self._owner(node)}.") for function in self._contracted):
                    yield from self._bound_in(node)
            else:
                yield from ((name, node) for name in dict.fromkeys(_changed_by(node)))

    @cached_property
    def _definitions(self) -> list[FunctionNode | ast.ClassDef]:
        return sorted((node for node in ast.walk(self._module.tree) if isinstance(node, _DEFINITIONS)), key=_start)

    def _owner(self, node: ast.AST) -> str:
        return self._module.symbol_at(node).partition("@")[0]


def _changed_by(statement: ast.stmt) -> Iterator[str]:
    """The names that it binds, or whose value it may alter, as `LIMITS["a"] = 1` and `ALLOWED.add(1)` do."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                yield name
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
            case ast.alias():
                yield _imported(node)
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Expr():
                yield from (inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name))


def _imported(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_ordinary_method(node: ast.stmt) -> bool:
    return isinstance(node, FunctionNode) and not node.name.endswith("__")


def _is_text(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _shape(node: object) -> object:
    """A tree without its positions and docstrings."""
    if isinstance(node, list):
        return [_shape(child) for child in node if not _is_text(child)]
    if isinstance(node, ast.AST):
        return type(node), [_shape(value) for _, value in ast.iter_fields(node)]
    return type(node), node


def _start(node: ast.stmt | ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset
