"""What can be done to an object of a class: the shape of a construction and of the calls that follow it."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from attrs import evolve, frozen

from invar_python.calling.arguments import arguments_shape
from invar_python.calling.callee import NotCallable, Style
from invar_python.calling.completion import ENTERED_BY, Laziness
from invar_python.calling.examples import observe_doctests
from invar_python.confinement.ownership import is_project_class, is_project_file
from invar_python.contracts.readers import contracts_of
from invar_python.contracts.target import Target
from invar_python.engine.inputs.classes import constructor_of
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.histories import changes_object
from invar_python.engine.inputs.recipes import recipe_of_arguments
from invar_python.engine.inputs.shapes import Choice, Field, Many, OneOf, Recipe, Record
from invar_runtime.inspection import Contracts, invariants_of, is_public

MAX_STEPS = 60
_NO_EXCEPTION = tuple(
    Field(name, Choice((None,)), inspect.Parameter.POSITIONAL_ONLY) for name in ("kind", "error", "trace")
)


@frozen
class Call:
    member: "Member"
    positional: tuple[Any, ...]
    keywords: dict[str, Any]


@frozen
class Member:
    """The constructor, a method, or a property's setter. Calling it only records the arguments."""

    name: str
    style: Style
    function: Callable[..., Any]
    may_change: bool = True

    @cached_property
    def laziness(self) -> Laziness:
        return Laziness.of(self.function, inspect.unwrap(self.function))

    def __call__(self, /, *positional: Any, **keywords: Any) -> Call:
        return Call(self, positional, keywords)


@frozen(kw_only=True)
class Usage:
    """`constructions` and `calls` are recipes to start from: of `start`, and of one of `steps`."""

    start: Record
    steps: tuple[Record, ...]
    constructions: tuple[Recipe, ...]
    calls: tuple[Recipe, ...]

    def shape(self, max_steps: int) -> Record:
        steps = Many(tuple, OneOf(self.steps or (Record(()),)), max_size=max_steps if self.steps else 0)
        return Record((Field("start", self.start), Field("steps", steps)), is_transparent=False)

    def openings(self) -> Iterator[Recipe]:
        """Each call many times over, and each two in turn: that fills what has a capacity, and wraps what is a ring."""
        for start in self.constructions:
            yield start, ()
            yield from ((start, (call,)) for call in self.calls)
            for first in self.calls:
                yield start, (first,) * MAX_STEPS
                yield from (
                    (start, (first, second) * (MAX_STEPS // 4)) for second in self.calls[:12] if second != first
                )


def usage_of(module: ModuleType, cls: type, constants: Constants, seed: int) -> Usage:
    """Raises `NotCallable` if no arguments can be made for the constructor, or for a method that changes the object."""

    def recorded(member: Member) -> tuple[Record, list[Recipe]]:
        bare = Contracts(inspect.unwrap(member.function), (), (), (), ())
        target = Target(
            module=module,
            name=f"{cls.__qualname__}.{member.name}",
            owner=cls,
            attribute=member.name,
            outer=member.function,
            style=member.style,
            contracts=contracts_of(member.function, cls) or bare,
        )
        observed = observe_doctests(target)
        shape = arguments_shape(target, observed, constants, seed)
        if member.style != "constructor":
            shape = Record(shape.fields[1:])
        examples = [recipe_of_arguments(shape, call, observed.constructions) for call in observed.calls[:2]]
        return evolve(shape, style="step", factory=member, is_transparent=False), [*examples, shape.simplest()]

    start, constructions = recorded(Member("__init__", "constructor", constructor_of(cls) or _no_arguments))
    steps: list[Record] = []
    calls: list[Recipe] = []
    for member in _members(cls):
        try:
            step, examples = recorded(member)
        except NotCallable as error:
            if member.name in ENTERED_BY:
                calls.append((len(steps), (0, 0, 0)))
                steps.append(Record(_NO_EXCEPTION, "step", member, is_transparent=False))
            elif member.may_change:
                raise NotCallable(f"its method {member.name} cannot be called: {error}") from None
            continue
        calls += [(len(steps), example) for example in dict.fromkeys(examples) if member.may_change]
        steps.append(step)
    return Usage(start=start, steps=tuple(steps), constructions=tuple(dict.fromkeys(constructions)), calls=tuple(calls))


def _no_arguments(self: object) -> None:
    """Stands for the constructor of a class that has none."""


def _members(cls: type) -> Iterator[Member]:
    """The project's own, and those of any other package's base that Invar's `@invariant` surrounds."""
    bases = [base for base in cls.__mro__[::-1] if is_project_class(base) or invariants_of(base)]
    members = {name: member for base in bases for name, member in vars(base).items()}
    files = {getattr(sys.modules.get(base.__module__), "__file__", None) for base in bases}
    for name, member in members.items():
        style: Style = "setter" if isinstance(member, property) else "method"
        function = member.fset if isinstance(member, property) else member
        if not (is_public(name) and isinstance(function, FunctionType)):
            continue
        file = getattr(inspect.unwrap(function), "__code__", function.__code__).co_filename
        if (is_project_file(file) or file in files) and not hasattr(function, "__invar_skip_property_test__"):
            yield Member(name, style, function, changes_object(function, members, set()))
