"""What a predicate's compiled code reads. Needs no source file."""

import dis
import functools
import inspect
from collections.abc import Callable, Iterator
from itertools import pairwise
from types import CodeType, FunctionType, MethodType
from typing import Any

_ITERATING = ("GET_ITER", "GET_AITER", "CONTAINS_OP", "UNPACK", "LIST_EXTEND", "SET_UPDATE", "MAKE_FUNCTION")
_NEVER_ITERATING = ("len", "abs", "round", "isinstance", "hasattr", "callable")


def function_behind(predicate: Callable[..., Any]) -> FunctionType | None:
    """The Python function that runs when `predicate` is called, if there is one."""
    predicate = inspect.unwrap(predicate)
    if isinstance(predicate, FunctionType):
        return predicate
    if isinstance(predicate, functools.partial):
        return function_behind(predicate.func)
    if isinstance(predicate, MethodType):
        return function_behind(predicate.__func__)
    call = inspect.getattr_static(type(predicate), "__call__", None)
    return call if isinstance(call, FunctionType) else None


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of the comprehensions and functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def mentioned_names(code: CodeType) -> set[str]:
    """Global, attribute and closure names alike: cheap, and a superset of the globals."""
    return {name for nested in nested_code(code) for name in nested.co_names + nested.co_freevars}


def global_names(code: CodeType) -> set[str]:
    """The names that are looked up in the module or the builtins."""
    return {
        instruction.argval
        for nested in nested_code(code)
        for instruction in dis.get_instructions(nested)
        if instruction.opname == "LOAD_GLOBAL"
    }


def may_iterate(predicate: Callable[..., Any]) -> bool:
    """False for a function that only compares and computes, such as `lambda items, low: len(items) > low`."""
    if not isinstance(predicate, FunctionType):
        return True
    unknown_calls = 0
    for step in dis.get_instructions(predicate):
        if step.opname.startswith(_ITERATING):
            return True
        # The low bit of the argument says that the global is loaded to be called.
        is_known_call = step.opname == "LOAD_GLOBAL" and (step.arg or 0) & 1 and step.argval in _NEVER_ITERATING
        unknown_calls += step.opname.startswith("CALL") - bool(is_known_call)
    return unknown_calls > 0


def only_compares(predicate: Callable[..., Any]) -> bool:
    """Whether it does nothing but compare its arguments and constants, as `lambda low, high: 0 <= low < high`."""
    if not isinstance(predicate, FunctionType) or may_iterate(predicate):
        return False
    code = predicate.__code__
    computes = any(step.opname.startswith(("BINARY", "UNARY")) for step in dis.get_instructions(code))
    return not (code.co_names or code.co_freevars or computes)


def attributes_read(code: CodeType, variable: str) -> set[str] | None:
    """The attributes read from `variable`; None if it is also used whole."""
    attributes = set()
    for nested in nested_code(code):
        if nested is not code and variable not in nested.co_freevars:
            continue
        in_cell = variable in nested.co_cellvars + nested.co_freevars
        load = "LOAD_DEREF" if in_cell else "LOAD_FAST"
        steps = (step for step in dis.get_instructions(nested) if step.opname != "EXTENDED_ARG")
        for step, following in pairwise(steps):
            # From Python 3.13, one instruction may load two variables.
            loaded = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            if load not in step.opname or variable not in loaded:
                continue
            if variable in loaded[:-1] or following.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
                return None
            attributes.add(following.argval)
    return attributes
