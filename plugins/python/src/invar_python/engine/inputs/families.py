"""The project's classes that can stand for a class."""

import abc
import inspect
import sys
from functools import reduce

from invar_core import read_annotations
from invar_python.confinement.ownership import is_project_class
from invar_python.engine.inputs.scope import Scope


def subclasses_of(cls: type, scope: Scope, *, anywhere: bool = False) -> list[type]:
    """Unless from `anywhere`, only those beside it or in scope: which others a worker has imported is chance."""
    if not (anywhere or is_project_class(cls)):
        return []
    found: list[type] = []
    children: list[type] = type.__subclasses__(cls)
    for child in children:
        found += [child, *subclasses_of(child, scope, anywhere=True)]
    return [
        heir
        for heir in dict.fromkeys(found)
        if is_project_class(heir)
        and _has_name(heir)
        and (anywhere or heir.__module__ == cls.__module__ or scope.names.get(heir.__name__) is heir)
    ]


def is_mere_base(cls: type, scope: Scope) -> bool:
    """Whether only its subclasses are meant to have instances, though Python may allow it some of its own."""
    if inspect.isabstract(cls) or getattr(cls, "_is_protocol", False):
        return True
    bases = [base for base in cls.__mro__ if base.__module__ not in ("abc", "typing") and base is not object]
    if any(base.__module__ == "builtins" for base in bases) or not subclasses_of(cls, scope):
        return False
    own = [base for base in reversed(bases) if is_project_class(base)]
    members = {name: member for base in own for name, member in vars(base).items()}
    is_empty = not any(map(read_annotations, own)) and all(name.startswith("_") for name in members)
    return abc.ABC in cls.__bases__ or (is_empty and not _takes_arguments(cls)) or any(map(_is_stub, members.values()))


def _takes_arguments(cls: type) -> bool:
    constructors = (inspect.unwrap(getattr(cls, name)) for name in ("__init__", "__new__"))
    return any(inspect.isfunction(constructor) and constructor.__code__.co_argcount > 1 for constructor in constructors)


def _is_stub(member: object) -> bool:
    function = member.fget if isinstance(member, property) else member
    code = getattr(inspect.unwrap(function), "__code__", None) if inspect.isfunction(function) else None
    return code is not None and code.co_names[:1] == ("NotImplementedError",)


def _has_name(cls: type) -> bool:
    """A class that was made in a function, or replaced by a decorator, cannot be written in a counterexample."""
    path = cls.__qualname__.split(".")
    holder: object = sys.modules[cls.__module__]
    is_parametrised = "[" in cls.__name__
    return not is_parametrised and reduce(lambda outer, name: getattr(outer, name, None), path, holder) is cls
