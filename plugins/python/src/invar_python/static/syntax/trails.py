"""What an expression stands for, as far as its own file can tell.

A *trail* is a start and then steps, joined by spaces, as in "shop.cart.Cart () total". It starts at an imported name,
at "#" and a qualified name of this file, at "?" and a name that only a star import can give, or at `UNKNOWN`. A step is
an attribute or one of the signs in `facts`. The resolver follows trails across files.
"""

import ast
import builtins
from typing import Any

from invar_python.static.facts import CALLED, ITEM, MANY, SUPER, UNKNOWN
from invar_python.static.syntax.scopes import FunctionNode, Index, Scope, parameters_of

_MAX_DEPTH = 40
_MAX_LENGTH = 400
_LITERALS = {ast.List: "list", ast.ListComp: "list", ast.Dict: "dict", ast.DictComp: "dict", ast.JoinedStr: "str"}
_LITERALS |= {ast.Set: "set", ast.SetComp: "set", ast.Tuple: "tuple"}
_TRANSPARENT = {"Optional", "Union", "Annotated", "Final", "ClassVar", "Type", "type"}
_COLLECTIONS = {"list", "set", "frozenset", "tuple", "deque", "sequence", "iterable", "iterator", "collection"}


class Trails:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._known: dict[ast.AST, str] = {}
        self._settled: dict[tuple[Scope, str], str] = {}
        self._declared: dict[tuple[Scope, str], tuple[ast.expr, Scope]] = {}
        self._given: dict[tuple[Scope, str], list[tuple[ast.expr, str]]] = {}  # by `for` and `with`
        self._depth = 0
        by_type, scope_of = index.by_type, index.scope_of
        for node in (*by_type[ast.FunctionDef], *by_type[ast.AsyncFunctionDef]):
            for parameter in parameters_of(node.args):
                if parameter.annotation and parameter is not node.args.vararg and parameter is not node.args.kwarg:
                    self._declared[index.opened_by[node], parameter.arg] = parameter.annotation, scope_of[node]
        for node in by_type[ast.AnnAssign]:
            if type(node.target) is ast.Name:
                self._declared[scope_of[node], node.target.id] = node.annotation, scope_of[node]
        loops = (*by_type[ast.For], *by_type[ast.AsyncFor])
        loops += tuple(
            generator
            for kind in (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
            for node in by_type[kind]
            for generator in node.generators
        )
        given = [(loop.target, loop.iter, f" {ITEM}") for loop in loops]
        given += [(item.optional_vars, item.context_expr, "") for item in by_type[ast.withitem]]
        given += [(walrus.target, walrus.value, "") for walrus in by_type[ast.NamedExpr]]
        for target, value, step in given:
            if type(target) is ast.Name:
                self._given.setdefault((scope_of[target], target.id), []).append((value, step))

    def of(self, node: Any) -> str:
        if type(node) is ast.Name and (trail := self._settled.get((self._index.scope_of[node], node.id))):
            return trail
        if (trail := self._known.get(node)) is None:
            if self._depth > _MAX_DEPTH:
                return UNKNOWN
            self._known[node] = UNKNOWN  # ends a cycle of assignments
            self._depth += 1
            trail = self._known[node] = self._trace(node)
            self._depth -= 1
        return trail

    def _trace(self, node: Any) -> str:
        kind = type(node)
        if kind is ast.Name:
            return self.of_name(node, self._index.scope_of[node])
        if kind is ast.Attribute:
            start = self.of(node.value)
            return f"{UNKNOWN if start[0] == UNKNOWN or len(start) > _MAX_LENGTH else start} {node.attr}"
        if kind is ast.Call:
            start = self.of(node.func)
            if start == "builtins.super" and (owner := _class_around(self._index.scope_of[node])):
                return f"#{owner.name} {SUPER}"
            return _then(start, CALLED)
        if kind is ast.Await:
            return self.of(node.value)
        if kind is ast.Subscript:
            return self.of(node.value) if type(node.slice) is ast.Slice else _then(self.of(node.value), ITEM)
        if kind is ast.Constant and node.value is not None:
            return f"builtins.{type(node.value).__name__} {CALLED}"
        if kind is ast.BinOp and type(node.op) is ast.Div and (start := self.of(node.left)).startswith("pathlib."):
            return start
        if kind is ast.BoolOp and type(node.op) is ast.Or:
            return next((trail for trail in map(self.of, node.values) if trail[0] != UNKNOWN), UNKNOWN)
        return f"builtins.{_LITERALS[kind]} {CALLED}" if kind in _LITERALS else UNKNOWN

    def of_name(self, node: ast.Name, start: Scope) -> str:
        name = node.id
        if (found := self._index.lookup(node, start)) is None:
            return f"builtins.{name}" if hasattr(builtins, name) else f"?{name}"
        scope, (line, value) = found
        if isinstance(value, str):
            trail = value
        elif isinstance(value, FunctionNode | ast.ClassDef) or isinstance(scope.node, ast.Module | ast.ClassDef):
            trail = f"#{scope.qualified(name)}"
        elif declared := self._declared.get((scope, name)):
            trail = self.of_annotation(*declared)
        elif value is not None:
            trail = self.of(value)
        elif line == 0:
            trail = _receiver(scope, name)
        else:
            given = [value for value in self._given.get((scope, name), ()) if abs(value[0].lineno - line) <= 1]
            trail = self.of(given[0][0]) + given[0][1] if given else UNKNOWN
        trail = UNKNOWN if trail[0] == UNKNOWN else trail
        # In a function, a name with one binding means the same on every line.
        if len(scope.bindings[name]) == 1 and isinstance(start.node, FunctionNode):
            self._settled[start, name] = trail
        return trail

    def of_annotation(self, node: ast.expr, scope: Scope) -> str:
        """The trail of a value that has this type."""
        match node:
            case ast.Constant(str(text)) if quoted := unquoted(text):
                return self.of_annotation(quoted, scope)
            case ast.BinOp(left, _, right):
                return self._of_union([left, right], scope)
            case ast.Subscript(generic, inner):
                word = getattr(generic, "id", None) or getattr(generic, "attr", "")
                items = inner.elts if isinstance(inner, ast.Tuple) and inner.elts else [inner]
                if word in _TRANSPARENT:
                    return self._of_union(items if word == "Union" else items[:1], scope)
                if word.lower() in _COLLECTIONS:
                    item = self._of_union(items, scope)
                    return f"builtins.list {CALLED}" if item == UNKNOWN else f"{item} {MANY}"
                return self.of_annotation(generic, scope)
            case ast.Name() | ast.Attribute():
                trail = self.of_dotted(node, scope)
                if trail.endswith((".Self", " Self")) and (owner := _class_around(scope)):
                    trail = f"#{owner.name}"
                return UNKNOWN if trail.endswith((".Any", " Any", "builtins.object")) else _then(trail, CALLED)
        return UNKNOWN

    def of_dotted(self, node: ast.expr, scope: Scope) -> str:
        """For a name that need not be in the tree, as in a quoted annotation."""
        steps: list[str] = []
        while isinstance(node, ast.Attribute):
            steps.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name) or self._depth > _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        start = self.of_name(node, scope)
        self._depth -= 1
        return " ".join([start, *steps])

    def _of_union(self, members: list[ast.expr], scope: Scope) -> str:
        real = [member for member in members if getattr(member, "value", "") not in (None, ...)]
        trails = {self.of_annotation(member, scope) for member in real}
        return trails.pop() if len(trails) == 1 else UNKNOWN


def unquoted(annotation: str) -> ast.expr | None:
    try:
        return ast.parse(annotation, mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _then(trail: str, step: str) -> str:
    return UNKNOWN if trail[0] == UNKNOWN else f"{trail} {step}"


def _class_around(scope: Scope | None) -> Scope | None:
    while scope and not isinstance(scope.node, ast.ClassDef):
        scope = scope.parent
    return scope


def _receiver(scope: Scope, name: str) -> str:
    """The trail of a parameter without an annotation, which is known only for `self` and `cls`."""
    function, holder = scope.node, scope.parent
    if not (isinstance(function, FunctionNode) and holder and isinstance(holder.node, ast.ClassDef)):
        return UNKNOWN
    words = [getattr(decorator, "id", "") for decorator in function.decorator_list]
    first = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)][:1]
    if first != [name] or "staticmethod" in words:
        return UNKNOWN
    return f"#{holder.name}" if "classmethod" in words or function.name == "__new__" else f"#{holder.name} {CALLED}"
