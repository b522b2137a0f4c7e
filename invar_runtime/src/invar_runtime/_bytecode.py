"""What a predicate's compiled code reads. Needs no source file."""

import dis
import functools
import inspect
from collections.abc import Callable, Iterator
from itertools import pairwise
from types import CodeType, FunctionType, MethodType
from typing import Any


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
    return {name for each in nested_code(code) for name in each.co_names + each.co_freevars}


def global_names(code: CodeType) -> set[str]:
    """The names that are looked up in the module or the builtins."""
    return {
        instruction.argval
        for each in nested_code(code)
        for instruction in dis.get_instructions(each)
        if instruction.opname == "LOAD_GLOBAL"
    }


def attributes_read(code: CodeType, variable: str) -> set[str] | None:
    """The attributes read from `variable`; None if it is also used whole."""
    attributes = set()
    for each in nested_code(code):
        if each is not code and variable not in each.co_freevars:
            continue
        in_cell = variable in each.co_cellvars + each.co_freevars
        load = "LOAD_DEREF" if in_cell else "LOAD_FAST"
        steps = (step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG")
        for step, following in pairwise(steps):
            # From Python 3.13, one instruction may load two variables.
            loaded = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            if load not in step.opname or variable not in loaded:
                continue
            if variable in loaded[:-1] or following.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
                return None
            attributes.add(following.argval)
    return attributes
