"""The doctests of a function's callers, which show what it takes where it has neither annotations nor doctests."""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

from invar_core import read_signature
from invar_python.calling.callee import Callee

_MAX_DOCSTRINGS = 8


def callers_docstrings(target: Callee) -> list[str]:
    """Those with examples, of the code in its module that names it or one of its callers. The nearest come first."""
    if not isinstance(target.body, FunctionType):
        return []
    parameters = list(read_signature(target.body).parameters.values())[target.style != "function" :]
    if all(parameter.annotation is not parameter.empty for parameter in parameters):
        return []
    unreached = list(_definitions(target.module))
    called = [target.owner.__name__ if target.owner and target.style == "constructor" else target.body.__name__]
    docstrings: list[str | None] = []
    for name in called:
        for function, owner, names in [definition for definition in unreached if name in definition[2]]:
            unreached.remove((function, owner, names))
            called.append(owner.__name__ if owner and function.__name__ == "__init__" else function.__name__)
            docstrings += [function.__doc__, owner.__doc__ if owner else None]
    return [text for text in dict.fromkeys(docstrings) if text and ">>>" in text][:_MAX_DOCSTRINGS]


def _definitions(module: ModuleType) -> Iterator[tuple[FunctionType, type | None, set[str]]]:
    """Its functions and methods, each with its class and the names that it uses."""
    for value in list(vars(module).values()):
        is_class = issubclass(type(value), type) and value.__module__ == module.__name__
        for member in vars(value).values() if is_class else [value]:
            member = member.__func__ if type(member) in (classmethod, staticmethod) else member
            function = inspect.unwrap(member) if type(member) is FunctionType else None
            if type(function) is FunctionType and function.__module__ == module.__name__:
                yield function, value if is_class else None, _names_in(function.__code__)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
