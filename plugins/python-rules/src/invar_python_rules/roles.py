"""What a function is there for: whether its signature and body are its own choice, or someone else's."""

from __future__ import annotations

import ast
import re
from collections import Counter
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from invar_python_rules.lookup import lookup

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
    return "abc.abstractmethod" in function.decorators or any(each in _PROTOCOLS for each in bases)


def only_declares(module: Module, function: Definition) -> bool:
    """An abstract or protocol method without a body, so that there is nothing to verify."""
    body = function.node.body
    return is_abstract(module, function) and all(does_nothing(each) or isinstance(each, ast.Raise) for each in body)


class Roles:
    def __init__(self, module: Module) -> None:
        self._module = module

    def is_dictated(self, function: Definition) -> bool:
        """Whether it may be an override, a hook, a callback or one of several alternatives."""
        name = function.node.name
        if (is_special(function) and name != "__init__") or name.startswith(_CALLED_BY_NAME):
            return True
        if not all(each.startswith(_PLAIN_DECORATORS) for each in function.decorators):
            return True
        if (name != "__init__" and self._definitions[name] > 1) or _is_documented_for_extension(function.node):
            return True
        if re.search(_STAND_IN_FILE, self._module.path):
            return True
        if function.owner:
            # Untyped code declares no protocols, so any public method may be part of one.
            is_duck_typed = function.node.returns is None and not name.startswith("_")
            is_duck_typed = is_duck_typed and not any(each.annotation for each in function.node.args.args)
            return is_duck_typed or name in self._attributes_as_values or self._is_in_hierarchy(function.owner)
        return any(each not in self._called for each in lookup(self._module).reads(name))

    def _is_in_hierarchy(self, owner: ast.ClassDef) -> bool:
        inherits = owner.keywords or any(self._module.resolve(each) not in _PLAIN_BASES for each in owner.bases)
        is_extended = owner.name in self._bases or re.search(_NAMED_FOR_EXTENSION, owner.name)
        return bool(inherits or is_extended or _is_documented_for_extension(owner))

    @cached_property
    def openings(self) -> Counter[tuple[str, ...]]:
        """How many functions start with the same three parameters."""
        return Counter(tuple(each.parameters[:3]) for each in self._module.functions)

    @cached_property
    def _definitions(self) -> Counter[str]:
        return Counter(each.node.name for each in self._module.functions)

    @cached_property
    def _called(self) -> set[ast.expr]:
        return {call.func for call in self._module.nodes(ast.Call)}

    @cached_property
    def _attributes_as_values(self) -> set[str]:
        return {each.attr for each in self._module.nodes(ast.Attribute) if each not in self._called}

    @cached_property
    def _bases(self) -> set[str]:
        bases = (base for each in self._module.nodes(ast.ClassDef) for base in each.bases)
        return {self._module.resolve(base).rpartition(".")[2] for base in bases}


def _is_documented_for_extension(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    return bool(re.search(_DOCUMENTED_FOR_EXTENSION, ast.get_docstring(node, clean=False) or ""))


@lru_cache(maxsize=1)
def roles(module: Module) -> Roles:
    return Roles(module)
