"""Finding a contracted function in its module, and how it is called."""

import inspect
import os
import re
from collections.abc import Mapping
from functools import cached_property
from types import MethodType, ModuleType
from typing import Any, Literal

from attrs import frozen

from invar_core import read_annotations
from invar_python.contracts.readers import contracts_of, extras, missing_plugin
from invar_runtime.inspection import Contracts

Style = Literal["function", "method", "classmethod", "getter", "setter", "deleter", "constructor"]

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
_DEFERRING = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
_LAZY_ANNOTATION = re.compile(r"[\w.]*\b(Iterator|Iterable|Generator)\[.*\]$")


class NotCallable(Exception):
    """The function cannot be verified. The text says why, and what to do."""


class NoContract(NotCallable):
    pass


class SwitchedOff(NotCallable):
    """That may come from the environment, so the next run may differ."""


class Skipped(NotCallable):
    """The user chose that the function gets no generated inputs, or it has no body."""


@frozen(kw_only=True)
class Target:
    """`outer` is the function with all its decorators, as callers reach it.

    `switched_off` says why one of its postconditions is not in force, if so.
    """

    module: ModuleType
    name: str
    owner: type | None
    attribute: str
    outer: Any
    style: Style
    contracts: Contracts
    switched_off: str = ""

    @property
    def returns_iterator(self) -> bool:
        """Whether it is a plain function whose work may wait until its result is consumed."""
        function = self.contracts.function
        is_plain = not any(test(function) for test in _DEFERRING) and self.style != "constructor"
        return is_plain and bool(_LAZY_ANNOTATION.match(str(read_annotations(function).get("return"))))

    def marker(self, name: str) -> Any:
        holders = (self.outer, self.contracts.function)
        return next((getattr(holder, name) for holder in holders if hasattr(holder, name)), None)


def find_target(module: ModuleType, name: str, line: int, *, may_be_bare: bool = False) -> Target:
    advice = "Give it a name of its own at the top level of its module or class"
    if "@" in name:
        for dispatcher_of in extras("dispatcher_of"):
            if dispatcher := dispatcher_of(module, line):
                raise Skipped(f"it has no name of its own, and is verified through {dispatcher}")
        raise NotCallable(f"a later definition takes its name, so it cannot be called. {advice}")
    parts = name.split(".")
    accessor = parts.pop() if len(parts) > 2 and parts[-1] in ("setter", "deleter") else ""
    holder: Any = module
    for part in parts[:-1]:
        holder = inspect.getattr_static(holder, part, None)
    owner = holder if isinstance(holder, type) else None
    attribute = _mangled(parts[-1], owner)
    found = inspect.getattr_static(holder, attribute, None)
    if found is None:
        raise NotCallable(f"the imported module does not have it. {advice}")
    outer, style = _unwrapped(found, accessor, owner, attribute)
    if not __debug__:
        raise SwitchedOff("contracts are switched off under python -O. Run without -O or PYTHONOPTIMIZE")
    if reason := missing_plugin(outer):
        raise NotCallable(reason)
    contracts = contracts_of(outer, owner)
    off = dict(each for switched_off in extras("switched_off") for each in switched_off(outer, owner))
    reason = off.get("precondition") or off.get("postcondition", "")
    # With a precondition missing, a counterexample might be no valid input.
    if reason and (contracts is None or "precondition" in off):
        skip = getattr(outer, "__invar_skip_property_test__", None)
        raise SwitchedOff(reason) if skip is None else Skipped(f"@skip_property_test: {skip}".removesuffix(": "))
    if contracts is None and may_be_bare:
        contracts = Contracts(inspect.unwrap(outer), (), (), (), ())
    if contracts is None and "INVAR_CHECK" in os.environ:  # the worker started without it
        raise SwitchedOff("the project's code sets INVAR_CHECK, which switches contracts off. Set it outside the code")
    if contracts is None:
        raise NoContract(
            "no contract can be reached on it. Write it with invar_runtime or a library that has a plugin, and have"
            " each decorator above it use functools.wraps"
        )
    code = getattr(contracts.function, "__code__", None)
    if code and code.co_filename == module.__file__ and code.co_name == parts[-1] and code.co_firstlineno > line:
        raise NotCallable(f"its name is bound to the definition at line {code.co_firstlineno}. {advice}")
    return Target(
        module=module,
        name=name,
        owner=owner,
        attribute=attribute,
        outer=outer,
        style=style,
        contracts=contracts,
        switched_off=reason,
    )


def _mangled(name: str, owner: type | None) -> str:
    is_private = owner is not None and name.startswith("__") and not name.endswith("__")
    return f"_{owner.__name__.lstrip('_')}{name}" if owner and is_private else name


def _unwrapped(found: Any, accessor: str, owner: type | None, attribute: str) -> tuple[Any, Style]:
    if isinstance(found, property):
        accessors: Mapping[str, tuple[Any, Style]] = {
            "setter": (found.fset, "setter"),
            "deleter": (found.fdel, "deleter"),
        }
        return accessors.get(accessor, (found.fget, "getter"))
    if isinstance(found, cached_property):
        return found.func, "getter"
    function = found.__func__ if isinstance(found, staticmethod | classmethod | MethodType) else found
    if owner and attribute in _CONSTRUCTORS:
        return function, "constructor"
    if isinstance(found, classmethod):
        return function, "classmethod"
    return function, "method" if owner and not isinstance(found, staticmethod) else "function"
