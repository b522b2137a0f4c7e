"""Objects with a past. Some states, such as a full queue, are reached only by calling methods after the constructor."""

import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from attrs import define, evolve

from invar_core import read_signature
from invar_python.contracts.readers import contracts_of
from invar_python.harness.sandbox import SANDBOX, SideEffect
from invar_python.harness.trials import BrokenHistory
from invar_python.harness.watchdog import OutOfTime
from invar_python.inputs.annotations import Scope, Unsupported, joined
from invar_python.inputs.classes import constructor_names, field_of
from invar_python.inputs.constants import changes_objects
from invar_python.inputs.families import is_project_class
from invar_python.inputs.narrowing import narrowed
from invar_python.inputs.shapes import Field, Many, OneOf, Record, Shape

_MAX_FAILURES = 5
_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def with_history(shape: Shape, scope: Scope) -> Shape:
    """A transparent record needs none, since its constructor reaches every state."""
    if not isinstance(shape, Record) or shape.is_transparent or not isinstance(shape.factory, type):
        return shape
    names = joined(constructor_names(shape.factory), scope.names)
    if not (steps := tuple(_steps(shape.factory, evolve(scope, names=names, owner=shape.factory)))):
        return shape
    fields = (Field("start", shape), Field("steps", Many(tuple, OneOf(steps), max_size=12)))
    return Record(fields, "history", _after, is_transparent=False)


def _after(start: object, steps: tuple[Callable[[object], object], ...]) -> object:
    for step in steps:
        step(start)
    return start


@define
class _Method:
    """Makes steps. One that keeps hanging is given up, since each time costs a wait."""

    name: str
    failures: int = 0

    def __call__(self, /, *positional: Any, **keywords: Any) -> Callable[[object], None]:
        def step(receiver: object) -> None:
            if self.failures >= _MAX_FAILURES:
                raise BrokenHistory
            try:
                getattr(receiver, self.name)(*positional, **keywords)
            except (SideEffect, OutOfTime, MemoryError):
                SANDBOX.attempted = ""
                self.failures += 1
                raise BrokenHistory from None

        return step


def _steps(cls: type, scope: Scope) -> Iterator[Record]:
    members = {name: each for base in filter(is_project_class, cls.__mro__[::-1]) for name, each in vars(base).items()}
    for name, method in members.items():
        is_steered = hasattr(method, "__invar_skip_property_test__") or hasattr(method, "__invar_strategies__")
        if name.startswith("_") or is_steered or not changes_object(method, members, set()):
            continue
        parameters = list(read_signature(method).parameters.values())[1:]
        try:
            fields = tuple(field_of(each, evolve(scope, nesting=1)) for each in parameters)
        except Unsupported:
            continue
        step = Record(fields, "step", _Method(name), is_transparent=False)
        contracts = contracts_of(method, cls)
        yield narrowed(step, contracts.preconditions) if contracts else step


def changes_object(method: Any, members: dict[str, Any], seen: set[str]) -> bool:
    if not isinstance(method, FunctionType) or not isinstance(function := inspect.unwrap(method), FunctionType):
        return False
    code = function.__code__
    if code.co_flags & _LAZY:
        return False
    if changes_objects(code):
        return True
    unseen = set(code.co_names) - seen
    seen |= unseen
    return any(changes_object(members.get(name), members, seen) for name in unseen)
