"""The one walk over a syntax tree: it indexes the nodes by type, and learns what each name is bound to."""

from __future__ import annotations

import ast
import builtins
import sys
from collections import defaultdict
from operator import attrgetter
from typing import Any, NamedTuple

from invar_python.static.facts import CONTRACT_DECORATORS, MAX_NESTING

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OPENS_SCOPE = frozenset((*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef, ast.Lambda))
_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "arg", "module", "level", "type_comment", "kind", "conversion"}
_CHILD_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: (), ast.alias: ()}
_BUILTINS = {*vars(builtins), "__file__", "__path__", "__class__", "__builtins__", "__annotations__"} - {"_"}
_MAX_ALIAS_HOPS = 50


class Binding(NamedTuple):
    """`value` is the written name of an import, the value of a plain assignment, a definition, or None."""

    line: int
    value: str | ast.AST | None


class Scope:
    """`name` is qualified as `__qualname__` is. A lambda or comprehension has the name of what holds it."""

    __slots__ = ("bindings", "is_in_function", "name", "node", "parent")

    def __init__(self, node: ast.AST, parent: Scope | None) -> None:
        self.node = node
        self.parent = parent
        self.bindings: dict[str, list[Binding]] = {}
        self.name: str = parent.name if parent else ""
        self.is_in_function: bool = bool(parent and (parent.is_in_function or isinstance(parent.node, _FUNCTIONS)))
        if parent and isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            self.name = parent.qualified(node.name)

    def qualified(self, name: str) -> str:
        joint = ".<locals>." if isinstance(self.node, _FUNCTIONS) else "."
        return f"{self.name}{joint}{name}" if self.name else name

    def bind(self, name: str, line: int, value: str | ast.AST | None = None) -> None:
        self.bindings.setdefault(name, []).append(Binding(line, value))


class Index:
    """Raises `RecursionError` for a tree that is nested past the limit."""

    def __init__(self, tree: ast.Module) -> None:
        self.by_type: dict[type, list[Any]] = defaultdict(list)
        self.scope_of: dict[ast.AST, Scope] = {}  # where the node is evaluated
        self.opened_by: dict[ast.AST, Scope] = {}
        self.top = Scope(tree, None)
        self.imports: list[tuple[str, ast.stmt]] = []
        self.stars: list[str] = []
        self._walk(tree)
        self._bind_names()

    def _walk(self, tree: ast.Module) -> None:
        by_type, scope_of = self.by_type, self.scope_of
        pending: list[tuple[Scope, list[Any], int]] = [(self.top, [*tree.body], 0)]
        while pending:
            scope, level, depth = pending.pop()
            while level:
                if (depth := depth + 1) > MAX_NESTING:
                    raise RecursionError
                below: list[Any] = []
                for node in level:
                    kind = type(node)
                    fields = _CHILD_FIELDS.get(kind)
                    if fields is None:
                        if not isinstance(node, ast.AST):
                            continue
                        fields = _CHILD_FIELDS[kind] = tuple(f for f in node._fields if f not in _LEAF_FIELDS)
                    by_type[kind].append(node)
                    scope_of[node] = scope
                    if kind in _OPENS_SCOPE:
                        inner = self.opened_by[node] = Scope(node, scope)
                        pending.append((inner, _split(node, below), depth))
                        continue
                    for field in fields:
                        child = getattr(node, field)
                        if type(child) is list:
                            below += child
                        elif child is not None:
                            below.append(child)
                level = below

    def _bind_names(self) -> None:
        by_type, scope_of = self.by_type, self.scope_of
        values = {target: node.value for node in by_type[ast.Assign] for target in node.targets}
        values.update((node.target, node.value) for node in by_type[ast.AnnAssign])
        values.update((node.name, node.value) for node in by_type[getattr(ast, "TypeAlias", type(None))])
        walruses = {node.target for node in by_type[ast.NamedExpr]}
        for node in by_type[ast.Name]:
            if type(node.ctx) is ast.Store:
                scope = scope_of[node]
                while node in walruses and scope.parent and isinstance(scope.node, _COMPREHENSIONS):
                    scope = scope.parent
                value = values.get(node)
                scope.bind(node.id, value.end_lineno if value else node.lineno, value)
        for node, inner in self.opened_by.items():
            if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                scope_of[node].bind(node.name, node.lineno, node)
            for parameter in parameters_of(node.args) if isinstance(node, (*_FUNCTIONS, ast.Lambda)) else ():
                inner.bind(parameter.arg, 0)
            for parameter in getattr(node, "type_params", ()):
                inner.bind(parameter.name, 0)
        for node in (*by_type[ast.ExceptHandler], *by_type[ast.MatchAs], *by_type[ast.MatchStar]):
            if node.name:
                scope_of[node].bind(node.name, node.lineno)
        for node in by_type[ast.MatchMapping]:
            if node.rest:
                scope_of[node].bind(node.rest, node.lineno)
        self._bind_imports()
        for node in (*by_type[ast.Global], *by_type[ast.Nonlocal]):
            for name in node.names if scope_of[node] is not self.top else ():
                moved = scope_of[node].bindings.pop(name, [])
                if moved and type(node) is ast.Global:
                    self.top.bindings.setdefault(name, [Binding(0, None)])
        self._drop_fallbacks()

    def _bind_imports(self) -> None:
        for node in sorted((*self.by_type[ast.Import], *self.by_type[ast.ImportFrom]), key=attrgetter("lineno")):
            scope = self.scope_of[node]
            for alias in node.names:
                if type(node) is ast.Import:
                    top = alias.name.partition(".")[0]
                    scope.bind(alias.asname or top, node.lineno, alias.name if alias.asname else top)
                    self.imports.append((alias.name, node))
                    continue
                source = "." * node.level + (node.module or "")
                written = f"{source}.{alias.name}" if node.module else source + alias.name
                self.imports.append((written, node))
                if alias.name == "*":
                    self.stars.append(source)
                else:
                    scope.bind(alias.asname or alias.name, node.lineno, written)

    def _drop_fallbacks(self) -> None:
        """After `try: import x` and `except ImportError: x = None`, the name means the import."""
        for node in self.by_type[ast.Try]:
            imports = [statement for statement in node.body if isinstance(statement, ast.Import | ast.ImportFrom)]
            bindings = self.scope_of[node].bindings
            for name in [(alias.asname or alias.name) for imported in imports for alias in imported.names]:
                if node.handlers and name in bindings:
                    fallback = range(node.handlers[0].lineno, node.handlers[-1].end_lineno + 1)
                    bindings[name] = [
                        binding for binding in bindings[name] if binding.line not in fallback
                    ] or bindings[name]

    def lookup(self, node: ast.Name, start: Scope | None = None) -> tuple[Scope, Binding] | None:
        """The binding that a name has where it stands: the last one above it, or the last of an outer scope."""
        scope: Scope | None = start or self.scope_of[node]
        is_deferred, is_first = False, True
        while scope:
            is_class = type(scope.node) is ast.ClassDef
            if (bindings := scope.bindings.get(node.id)) and (is_first or not is_class):
                if len(bindings) == 1 and (is_deferred or bindings[0].line < node.lineno):  # as nearly always
                    return scope, bindings[0]
                earlier = bindings if is_deferred else [binding for binding in bindings if binding.line < node.lineno]
                if earlier or not (is_class or (scope is self.top and node.id in _BUILTINS)):
                    return scope, max(earlier or bindings, key=lambda binding: binding.line)
            is_deferred = is_deferred or isinstance(scope.node, (*_FUNCTIONS, ast.Lambda))
            scope, is_first = scope.parent, False
        return None

    def written(self, node: ast.AST, start: Scope | None = None) -> str:
        """The written name of an expression (see `facts`), or "" for a value that has none."""
        suffix = ""
        for _ in range(_MAX_ALIAS_HOPS):
            if isinstance(node, ast.Attribute):
                suffix = f".{node.attr}{suffix}"
                node = node.value
            elif isinstance(node, ast.Call):
                node, suffix = node.func, f"(){suffix}"
            elif isinstance(node, ast.Subscript) and not suffix:
                node = node.value
            elif not isinstance(node, ast.Name):
                break
            elif (found := self.lookup(node, start)) is None:
                return self._unbound(node.id) + suffix
            elif isinstance(value := found[1].value, str):
                return value + suffix
            elif isinstance(value, ast.Name | ast.Attribute) or (isinstance(value, ast.Subscript) and not suffix):
                if value is node:
                    break
                node, start = value, None
            elif found[0] is self.top:
                return f":{node.id}{suffix}"
            elif isinstance(value, ast.Call):
                node, start = value, None
            else:
                break
        return ""

    def _unbound(self, name: str) -> str:
        if name in _BUILTINS:
            return f"builtins.{name}"
        for star in reversed(self.stars):
            if f"{star}.{name}" in CONTRACT_DECORATORS:
                return f"{star}.{name}"
        is_standard = len(self.stars) == 1 and self.stars[0] in sys.stdlib_module_names
        return f"{self.stars[0]}.{name}" if is_standard else f"?{name}"

    def is_bound(self, node: ast.Name) -> bool:
        """False only where the name is sure to resolve nowhere."""
        if node.id in _BUILTINS or self.lookup(node) or any(star != "invar_runtime" for star in self.stars):
            return True
        import invar_runtime

        return bool(self.stars) and node.id in invar_runtime.__all__


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
    return [binding for binding in every if binding]


def _split(node: Any, outside: list[Any]) -> list[Any]:
    """The children that are evaluated in the node's own scope. The others are added to `outside`."""
    if isinstance(node, _COMPREHENSIONS):
        first, *others = node.generators
        outside.append(first.iter)
        made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        return [first.target, *first.ifs, *others, *made]
    if isinstance(node, ast.Lambda):
        outside.append(node.args)
        return [node.body]
    outside += [*node.bases, *node.keywords] if isinstance(node, ast.ClassDef) else [node.args, node.returns]
    outside += [*node.decorator_list, *getattr(node, "type_params", ())]
    return [*node.body]
