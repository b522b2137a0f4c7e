"""Objects with a past. Some states, such as a full queue, are reached only by calling methods after the constructor."""

import builtins
import inspect
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import Any

from attrs import define, evolve

from invar_core import read_signature
from invar_python.confinement.ownership import is_project_class
from invar_python.confinement.sandbox import SANDBOX, SideEffect
from invar_python.confinement.watchdog import OutOfTime
from invar_python.engine.inputs.classes import constructor_names, steered_field
from invar_python.engine.inputs.constants import changes_objects
from invar_python.engine.inputs.narrowing import narrowed
from invar_python.engine.inputs.predicates import PREDICATES
from invar_python.engine.inputs.scope import BadStrategy, Scope, Unsupported, joined
from invar_python.engine.inputs.shapes import Field, Many, OneOf, Record, Shape
from invar_python.engine.inputs.steering import strategies_of
from invar_python.engine.trials import BrokenHistory

_MAX_FAILURES = 5
_MAX_STEPS = 12
_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def with_history(shape: Shape, scope: Scope, reads: Iterable[str] = ()) -> Shape:
    """A transparent record needs none, since its constructor reaches every state.

    `reads` are the attributes and methods that the call under test and its contract use.
    """
    if not isinstance(shape, Record) or shape.is_transparent or not isinstance(shape.factory, type):
        return shape
    names = joined(constructor_names(shape.factory), scope.names)
    cls = shape.factory
    members = _members(cls)
    steps, refusals = steps_of(cls, evolve(scope, names=names, owner=cls))
    read = _names_reached(reads, members)
    if missed := next((name for name in refusals if read & _names_reached([name], members)), None):
        advice = f"Annotate {missed}, call it in the doctest, or give it a @strategy or @skip_property_test"
        what = f"the states that {cls.__qualname__}.{missed} leads to were never tried"
        shape = evolve(shape, gap=f"{what}, as no input can be made for {refusals[missed]}. {advice}")
    return history_of(shape, steps, _MAX_STEPS) if steps else shape


def history_of(start: Shape, steps: tuple[Record, ...], max_steps: int) -> Record:
    fields = (Field("start", start), Field("steps", Many(tuple, OneOf(steps), max_size=max_steps)))
    return Record(fields, "history", _after, is_transparent=False)


def step_of(method: str, fields: tuple[Field, ...]) -> Record:
    return Record(fields, "step", _Method(method), is_transparent=False)


def _members(cls: type) -> dict[str, Any]:
    return {name: member for base in filter(is_project_class, cls.__mro__[::-1]) for name, member in vars(base).items()}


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
                SANDBOX.forget_attempt()
                self.failures += 1
                raise BrokenHistory from None

        return step


def steps_of(cls: type, scope: Scope) -> tuple[tuple[Record, ...], dict[str, Exception]]:
    """The calls that change the object, and by name why the others of that kind cannot be made."""
    steps, refusals, inner = [], dict[str, Exception](), evolve(scope, nesting=1)
    members = _members(cls)
    for name, method in members.items():
        is_skipped = hasattr(method, "__invar_skip_property_test__")
        if name.startswith("_") or is_skipped or not changes_object(method, members, set()):
            continue
        parameters = list(read_signature(method).parameters.values())[1:]
        try:
            fields = tuple(
                steered_field(
                    parameter,
                    inner.calling(method),
                    scope.doctest_values(method, parameter.name),
                    strategies_of(method),
                )
                for parameter in parameters
            )
        except (Unsupported, BadStrategy) as refusal:
            refusals[name] = refusal
            continue
        step = step_of(name, fields)
        clauses = PREDICATES.on_arguments(method, cls)
        steps.append(narrowed(step, clauses) if clauses else step)
    return tuple(steps), refusals


def _names_reached(names: Iterable[str], members: dict[str, Any]) -> set[str]:
    """With those that the class's methods among them use, however indirectly. Built-in functions are left out."""
    reached, waiting = set[str](), list(names)
    while waiting:
        if (name := waiting.pop()) in reached:
            continue
        reached.add(name)
        member = getattr(members.get(name), "fget", members.get(name))
        codes = [getattr(inspect.unwrap(member), "__code__", None)] if isinstance(member, FunctionType) else []
        for code in codes:
            if isinstance(code, CodeType):
                waiting += code.co_names
                codes += code.co_consts
    return reached - vars(builtins).keys()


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
