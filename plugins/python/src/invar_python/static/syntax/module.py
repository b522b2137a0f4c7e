"""A parsed file, as rules see it."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar

from invar_python.settings import GuardSettings
from invar_python.static.facts import CONTRACT_DECORATORS, Surroundings, absolute, is_derived
from invar_python.static.files.zones import Zone, zone_by_path
from invar_python.static.syntax.scopes import FunctionNode, Index, Scope, parameters_of

N = TypeVar("N", bound=ast.AST)

_OVERLOAD = ("typing.overload", "typing_extensions.overload")


class Definition(NamedTuple):
    """A function or method. `decorators` are resolved names, one for each of `node.decorator_list`.

    It `has_contract` through a contract decorator, or through something that is evidently made from one.
    `roles` has, for each decorator, the role that a plugin gives it, or "".
    """

    name: str
    node: FunctionNode
    decorators: tuple[str, ...]
    has_contract: bool
    is_nested: bool
    owner: ast.ClassDef | None
    roles: tuple[str, ...]

    @property
    def parameters(self) -> list[str]:
        return [parameter.arg for parameter in parameters_of(self.node.args)]


class Wrapping(NamedTuple):
    """`name = wrapper(function)`, outside any function. `function` is "" where it is not a plain name."""

    name: str
    node: ast.Assign | ast.AnnAssign
    wrappers: list[ast.expr]
    function: str


class Module:
    """`path` is relative to the project root, `name` is the dotted name, and `lines` have no line endings."""

    def __init__(
        self, path: str, text: str, tree: ast.Module, settings: GuardSettings, surroundings: Surroundings
    ) -> None:
        self.path = path
        self.name = surroundings["module"]
        self.tree = tree
        self.settings = settings
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self._links = surroundings["links"]
        self._roles = surroundings.get("roles", {})
        self._is_package = path.rpartition("/")[2] == "__init__.py"
        self._index = Index(tree)

    def nodes(self, *kinds: type[N]) -> list[N]:
        """Every node of exactly these types, in no particular order. This does not walk the tree again."""
        return [node for kind in kinds for node in self._index.by_type.get(kind, ())]

    def resolve(self, node: ast.expr) -> str:
        """The dotted name that an expression stands for, such as "datetime.datetime.now" or "builtins.open".

        Imports and aliases are followed, and "()" marks a call on the way. A parameter or other value gives "".
        """
        return self._linked(self._index.written(node))

    def is_bound(self, node: ast.Name) -> bool:
        """False only where the name is sure to resolve nowhere."""
        return self._index.is_bound(node)

    def value_of(self, node: ast.expr) -> ast.AST:
        """The expression or definition that a name is bound to, once, in this file, or else the node itself."""
        if isinstance(node, ast.Name) and (found := self._index.lookup(node)):
            scope, binding = found
            if len(scope.bindings[node.id]) == 1 and isinstance(binding.value, ast.AST):
                return binding.value
        return node

    def symbol_at(self, node: ast.AST) -> str:
        """The qualified name of the function or class that is, or holds, the node; "" at the top level."""
        scope = self._index.opened_by.get(node) or self._index.scope_of.get(node)
        while scope:
            if isinstance(scope.node, FunctionNode | ast.ClassDef):
                return self._unique_names.get(scope.node, scope.name)
            scope = scope.parent
        return ""

    @cached_property
    def zone(self) -> Zone:
        return zone_by_path(self.path, self.settings)

    @cached_property
    def imports(self) -> list[tuple[str, ast.stmt]]:
        """Each imported name with its statement, wherever it stands. `from a import b` gives "a.b"."""
        return [(absolute(name, self.name, is_package=self._is_package), node) for name, node in self._index.imports]

    @cached_property
    def functions(self) -> list[Definition]:
        """In the file's order, nested ones included, without `@overload` stubs."""
        wrapped = {
            wrapping.function for wrapping in self._wrappings if any(map(self._makes_contract, wrapping.wrappers))
        }
        functions = []
        for node, name in self._unique_names.items():
            if not isinstance(node, ast.ClassDef):
                heads = [head_of(decorator) for decorator in node.decorator_list]
                has_contract = name in wrapped or any(map(self._makes_contract, heads))
                is_nested = self._index.opened_by[node].is_in_function
                holder = self._index.scope_of[node].node
                owner = holder if isinstance(holder, ast.ClassDef) else None
                decorators = tuple(map(self.resolve, heads))
                roles = tuple(self._roles.get(self._index.written(head), "") if self._roles else "" for head in heads)
                functions.append(Definition(name, node, decorators, has_contract, is_nested, owner, roles))
        return functions

    def return_types(self, function: Definition) -> list[str]:
        """The resolved names in the return annotation, quoted or not."""
        return [self._linked(name) for name in self._written_return_types(function.node)]

    def _linked(self, written: str) -> str:
        return self._links.get(written) or absolute(written, self.name, is_package=self._is_package)

    def _makes_contract(self, decorator: ast.expr) -> bool:
        name = self.resolve(decorator)
        return name in CONTRACT_DECORATORS or is_derived(name)

    def _written_return_types(self, function: FunctionNode) -> Iterator[str]:
        scope = self._index.scope_of[function]
        pending = [function.returns]
        while pending:
            match node := pending.pop():
                case ast.Name() | ast.Attribute():
                    yield self._index.written(node, scope)
                case ast.Subscript(value, inner):
                    pending += [value] if self._index.written(value, scope).endswith(".Literal") else [value, inner]
                case ast.BinOp(left, _, right):
                    pending += [left, right]
                case ast.Tuple(items):
                    pending += items
                case ast.Constant(str(text)):
                    try:
                        quoted = ast.parse(text.strip(), mode="eval").body
                    except (SyntaxError, ValueError):
                        continue
                    pending.append(ast.increment_lineno(quoted, len(self.lines)))

    @cached_property
    def _unique_names(self) -> dict[FunctionNode | ast.ClassDef, str]:
        index = self._index
        names: dict[FunctionNode | ast.ClassDef, str] = {}
        nodes: list[FunctionNode | ast.ClassDef] = [
            node for node in index.opened_by if isinstance(node, FunctionNode | ast.ClassDef)
        ]
        for node in sorted(nodes, key=attrgetter("lineno")):
            if not any(index.written(decorator) in _OVERLOAD for decorator in node.decorator_list):
                roles = [
                    f".{decorator.attr}"
                    for decorator in node.decorator_list
                    if isinstance(decorator, ast.Attribute) and decorator.attr in ("setter", "deleter")
                ]
                names[node] = index.opened_by[node].name + "".join(roles[:1])
        left = Counter(names.values())
        for node, name in names.items():
            left[name] -= 1
            if left[name]:
                names[node] = f"{name}@{node.lineno}"
        return names

    @cached_property
    def _wrappings(self) -> list[Wrapping]:
        wrappings = []
        for node in (*self.nodes(ast.Assign), *self.nodes(ast.AnnAssign)):
            assert isinstance(node, ast.Assign | ast.AnnAssign)
            scope: Scope = self._index.scope_of[node]
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if not isinstance(target, ast.Name) or scope.is_in_function or isinstance(scope.node, FunctionNode):
                continue
            wrappers, inner = [], node.value
            while isinstance(inner, ast.Call) and len(inner.args) == 1 and not inner.keywords:
                wrappers.append(inner.func)
                inner = inner.args[0]
            # `positive = pre(is_positive)` makes a decorator, and wraps nothing.
            wrappers = [head_of(wrapper) for wrapper in wrappers if self.resolve(wrapper) not in CONTRACT_DECORATORS]
            if wrappers and isinstance(inner, ast.Name | ast.Attribute | ast.Lambda):
                function = scope.qualified(inner.id) if isinstance(inner, ast.Name) else ""
                wrappings.append(Wrapping(scope.qualified(target.id), node, wrappers, function))
        return wrappings


def head_of(decorator: ast.expr) -> ast.expr:
    """A decorator without its arguments."""
    return decorator.func if isinstance(decorator, ast.Call) else decorator
