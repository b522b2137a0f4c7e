"""Whether a function has a body to call with generated inputs, and through which class."""

import dis
import inspect
from typing import TypeVar

from attrs import evolve

from invar_python.calling.callee import Callee, Skipped
from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.classes import is_wrapper
from invar_python.engine.inputs.families import subclasses_of

C = TypeVar("C", bound=Callee)

_MADE_WHEN_ABSTRACT = (str, bytes, int, float, tuple, frozenset)


def concrete(target: C) -> C:
    """An abstract class's constructor is called through a subclass. Raises `Skipped`."""
    if (reason := target.marker("__invar_skip_property_test__")) is not None:
        raise Skipped(f"@skip_property_test: {reason}".removesuffix(": "))
    if (
        target.marker("__isabstractmethod__")
        or getattr(target.owner, "_is_protocol", False)
        or _is_left_to_heirs(target)
    ):
        raise Skipped("it is abstract, so it has no body to check")
    if target.style == "constructor" and target.owner and inspect.isabstract(target.owner):
        target = evolve(target, owner=_callable_class(target.owner, target.attribute))
    return target


def _callable_class(abstract: type, attribute: str) -> type:
    """A class whose call runs an abstract class's constructor. Raises `Skipped`."""
    # Only `object.__new__` refuses an abstract class, so one that returns a cast or a `str` can be called.
    if attribute == "__new__" and (is_wrapper(abstract) or issubclass(abstract, _MADE_WHEN_ABSTRACT)):
        return abstract
    constructor = inspect.unwrap(getattr(abstract, attribute))
    for heir in subclasses_of(abstract, new_scope(names={})):
        if not inspect.isabstract(heir) and inspect.unwrap(getattr(heir, attribute)) is constructor:
            return heir
    raise Skipped("its class is abstract, so it only runs as part of a subclass's constructor")


def _is_left_to_heirs(target: Callee) -> bool:
    """Abstract by convention: it only raises NotImplementedError, and a subclass overrides it."""
    code = getattr(target.body, "__code__", None)
    if not (code and target.owner and code.co_names[:1] == ("NotImplementedError",)):
        return False
    heirs: list[type] = type.__subclasses__(target.owner)
    never_returns = not any(step.opname.startswith("RETURN") for step in dis.get_instructions(code))
    return never_returns and any(target.attribute in vars(heir) for heir in heirs)
