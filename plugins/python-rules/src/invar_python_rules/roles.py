"""What a function is there for: whether its signature and body are its own choice, or someone else's."""

from __future__ import annotations

import ast
import re
from collections import Counter
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from invar_python_rules.lookup import end, lookup, start

if TYPE_CHECKING:
    from invar_python import Definition, Module

_PROTOCOLS = ("typing.Protocol", "typing_extensions.Protocol")
_PLAIN_BASES = ("builtins.object", "typing.Generic", "typing.NamedTuple")
_PLAIN_DECORATORS = (
    *("invar_runtime.", "deal.", "icontract.", "returns.", "builtins.staticmethod", "builtins.classmethod"),
    *("functools.cache", "functools.lru_cache", "contextlib."),
)
_NAMED_FOR_EXTENSION = r"Base|Abstract|Mixin|Default|Null|Noop|Dummy|Fake|(Backend|Middleware|Handler|Hooks?|Plugin)$"
_DOCUMENTED_FOR_EXTENSION = r"(?i)subclass|overrid|\bhook|base class|interface|callback|compatib"
_STAND_IN_FILE = r"(^|[/_])(null|noop|dummy)\.py$"
_CALLED_BY_NAME = ("test_", "pytest_", "visit_", "on_", "lambda_handler")
_STAND_IN_NAMES = ("dummy_", "noop", "null_", "fake_")


def statements(function: Definition) -> list[ast.stmt]:
    """The body without its docstring."""
    match function.node.body:
        case [ast.Expr(ast.Constant(str())), *rest]:
            return rest
    return function.node.body


def is_special(function: Definition) -> bool:
    return function.node.name.startswith("__") and function.node.name.endswith("__")


def does_nothing(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def is_abstract(module: Module, function: Definition) -> bool:
    bases = map(module.resolve, function.owner.bases if function.owner else ())
    return "abc.abstractmethod" in function.decorators or any(base in _PROTOCOLS for base in bases)


def only_declares(module: Module, function: Definition) -> bool:
    """An abstract or protocol method without a body, so that there is nothing to verify."""
    body = function.node.body
    return is_abstract(module, function) and all(
        does_nothing(statement) or isinstance(statement, ast.Raise) for statement in body
    )


class Roles:
    def __init__(self, module: Module) -> None:
        self._module = module

    def is_dictated(self, function: Definition) -> bool:
        """Whether it may be an override, a hook, a callback or one of several alternatives."""
        name = function.node.name
        if (is_special(function) and name != "__init__") or name.startswith(_CALLED_BY_NAME):
            return True
        decorators = zip(function.decorators, function.roles, strict=True)
        if not all(role == "wrapper" or decorator.startswith(_PLAIN_DECORATORS) for decorator, role in decorators):
            return True
        if (name != "__init__" and self._definitions[name] > 1) or _is_documented_for_extension(function.node):
            return True
        if re.search(_STAND_IN_FILE, self._module.path) or name.lstrip("_").startswith(_STAND_IN_NAMES):
            return True
        # A method is read by its bare name in a table of its class.
        if self._is_fallback(function) or (function.owner and self._is_read(name, function.owner)):
            return True
        if function.owner:
            # Untyped code declares no protocols, so outside the core any public method may be part of one.
            is_duck_typed = function.node.returns is None and not name.startswith("_") and self._module.zone != "core"
            is_duck_typed = is_duck_typed and not any(parameter.annotation for parameter in function.node.args.args)
            return is_duck_typed or name in self._attributes_as_values or self._is_in_hierarchy(function.owner)
        return any(read not in self._called for read in lookup(self._module).reads(name))

    def _is_read(self, name: str, owner: ast.ClassDef) -> bool:
        reads = lookup(self._module).reads(name, start(owner), end(owner))
        return any(owner.name == self._module.symbol_at(read).rpartition(".")[2] for read in reads)

    def _is_fallback(self, function: Definition) -> bool:
        """Whether it stands in for what the other branch imports, as on an older Python."""
        branches = [branch.orelse for branch in self._module.nodes(ast.If)]
        branches += [handler.body for handler in self._module.nodes(ast.ExceptHandler)]
        return not function.is_nested and any(function.node in branch for branch in branches)

    def shares_signature(self, function: Definition) -> bool:
        """Whether it is one of three or more that take the same parameters, as the cases of a dispatch do."""
        return (family := _family(function)) is not None and self._families[family] >= 3

    def _is_in_hierarchy(self, owner: ast.ClassDef) -> bool:
        inherits = owner.keywords or any(self._module.resolve(base) not in _PLAIN_BASES for base in owner.bases)
        is_extended = owner.name in self._bases or re.search(_NAMED_FOR_EXTENSION, owner.name)
        return bool(inherits or is_extended or _is_documented_for_extension(owner))

    @cached_property
    def _families(self) -> Counter[object]:
        return Counter(map(_family, self._module.functions))

    @cached_property
    def _definitions(self) -> Counter[str]:
        return Counter(function.node.name for function in self._module.functions)

    @cached_property
    def _called(self) -> set[ast.expr]:
        return {call.func for call in self._module.nodes(ast.Call)}

    @cached_property
    def _attributes_as_values(self) -> set[str]:
        return {attribute.attr for attribute in self._module.nodes(ast.Attribute) if attribute not in self._called}

    @cached_property
    def _bases(self) -> set[str]:
        bases = (base for definition in self._module.nodes(ast.ClassDef) for base in definition.bases)
        return {self._module.resolve(base).rpartition(".")[2] for base in bases}


def _family(function: Definition) -> object:
    """Methods go by their first word and last three parameters, and functions by their first three parameters."""
    if function.owner:
        return function.owner, function.node.name.strip("_").partition("_")[0], *function.parameters[-3:]
    return tuple(first) if len(first := function.parameters[:3]) == 3 else None


def _is_documented_for_extension(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    return bool(re.search(_DOCUMENTED_FOR_EXTENSION, ast.get_docstring(node, clean=False) or ""))


@lru_cache(maxsize=1)
def roles(module: Module) -> Roles:
    return Roles(module)
