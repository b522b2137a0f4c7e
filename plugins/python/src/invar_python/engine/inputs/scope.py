"""What all the readers of annotations share: the scope, their refusals, and unions of shapes."""

import ast
import collections
import collections.abc as abc
import contextlib
import datetime
import inspect
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, get_origin

from attrs import evolve, field, frozen

from invar_core import describe_exception, resolve
from invar_python.engine.inputs.input_types import Role, implementations
from invar_python.engine.inputs.narrowing import definition_of
from invar_python.engine.inputs.shapes import OMITTED, Choice, OneOf, Record, Shape
from invar_python.engine.inputs.standard_types import STANDARD_SHAPES
from invar_python.engine.inputs.type_checking import TypeCheckingNames

MAX_DEPTH = 8
NO_ANNOTATION = "no annotation"


class Unsupported(Exception):
    """No values can be made for an annotation. The text names it."""


class BadStrategy(Exception):
    """A `@strategy` cannot be followed. The text says why."""


@frozen(kw_only=True)
class Scope:
    """Where an annotation stands: the names that it may use, and how far inside other values it is.

    Types nest in any order: a list of classes whose fields are callables. So a scope carries the `reader` of whole
    annotations, through which the code for one kind of type reaches the others without importing them.
    """

    reader: "abc.Callable[[Any, Scope], Shape]"
    names: Mapping[str, Any]
    owner: type | None = None
    variables: Mapping[Any, Any] = field(factory=dict)
    enclosing: tuple[Any, ...] = ()
    resolving: tuple[str, ...] = ()
    """The quoted annotations around it, since the innermost class."""
    depth: int = 0
    nesting: int = 0
    has_zones: bool = False
    zones: tuple[datetime.tzinfo, ...] = ()
    """Those with summer time that the code may meet."""
    has_iterators: bool = False
    keeps_observed: bool = False
    """Whether a parameter also takes the observed values that its annotation does not allow, and others like them."""
    method: str = ""
    """The method whose `self` is being made."""
    calls: Mapping[types.CodeType, list[dict[str, Any]]] = field(factory=dict)
    """The arguments that the doctests and callers gave to constructors and methods."""
    function: Any = None
    parameter: str = ""
    """The function and the name of the parameter whose values are being made."""
    examples: Sequence[Any] = ()
    """What the doctests gave that parameter, its default, and the items of those that are collections."""
    constants: Sequence[Any] = ()
    """The values that the code under test mentions."""
    seed: int = 0
    known: dict[Any, Shape | Unsupported] = field(factory=dict)

    def shape_of(self, annotation: Any) -> Shape:
        """Raises `Unsupported`."""
        return self.reader(annotation, self)

    def nodes(self) -> list[ast.AST]:
        """The syntax of the function, with its decorators. Empty where there is no source."""
        definition = definition_of(self.function) if inspect.isfunction(self.function) else None
        return list(ast.walk(definition)) if definition else []

    def calling(self, function: Any) -> "Scope":
        """For the parameters of a constructor or method that helps to build an argument."""
        return evolve(self, function=inspect.unwrap(function))

    def doctest_values(self, function: Any, parameter: str) -> list[Any]:
        calls = self.calls.get(inspect.unwrap(function).__code__, ())
        return [call[parameter] for call in calls if parameter in call]

    def repeats(self, named: Any) -> bool:
        path = (*self.enclosing, named)
        return len(set(path)) < len(path)

    def inside(self, named: Any, **changes: Any) -> "Scope":
        """A type that contains itself uses the depth up faster, which keeps trees small."""
        # Between two classes, an alias or a base class is only a name for the next.
        is_free = not isinstance(named, type) and bool(self.enclosing) and isinstance(self.enclosing[-1], type)
        depth = self.depth + (0 if is_free else 2 if self.repeats(named) else 1)
        if depth > MAX_DEPTH:
            raise Unsupported(f"{describe(named)}, which is nested more than {MAX_DEPTH} deep")
        resolving = () if isinstance(named, type) else self.resolving
        return evolve(self, enclosing=(*self.enclosing, named), resolving=resolving, depth=depth, method="", **changes)

    def substituted(self, annotation: Any) -> Any:
        """With the type variables that have a value here filled in."""
        if isinstance(annotation, typing.TypeVar):
            return self.variables.get(annotation, annotation)
        if get_origin(annotation) and (free := getattr(annotation, "__parameters__", ())):
            with contextlib.suppress(TypeError):
                return annotation[tuple(self.variables.get(variable, variable) for variable in free)]
        return annotation


def describe(annotation: Any) -> str:
    if isinstance(annotation, type | types.FunctionType):
        return annotation.__qualname__
    return str(annotation).removeprefix("typing.").removeprefix("typing_extensions.")


def type_parameters(thing: object, attribute: str = "__parameters__") -> tuple[Any, ...]:
    # On a class such as `types.FunctionType`, the name belongs to an attribute of its instances.
    return found if isinstance(found := getattr(thing, attribute, ()), tuple) else ()


def names_of(thing: Any) -> Mapping[str, Any]:
    """The names that the annotations of a function, class or alias can use."""
    module = getattr(thing, "__globals__", None) or vars(sys.modules.get(thing.__module__, typing))
    parameters = {variable.__name__: variable for variable in type_parameters(thing, "__type_params__")}
    own = {thing.__name__: thing} if isinstance(thing, type) else {}
    nested = {name: member for name, member in vars(thing).items() if isinstance(member, type)} if own else {}
    return collections.ChainMap(parameters, nested, module, own, TypeCheckingNames(module))


def joined(*names: Any) -> Mapping[str, Any]:
    """The first wins. Copying them into a dict would lose the names that are imported on demand."""
    return collections.ChainMap(*names)


def plugin_shape(role: Role, annotation: Any, scope: Scope) -> Shape | None:
    """The answer of the first input type that has one."""
    for name, address in implementations(role):
        try:
            shape: Shape | None = resolve(address)(annotation, scope)
        except (Unsupported, BadStrategy):
            raise
        except Exception as error:
            failure = f"the input type {name!r} failed with {describe_exception(error)}"
            raise Unsupported(f"{describe(annotation)}, on which {failure}") from None
        if shape is not None:
            return shape
    return None


def one_of(annotations: abc.Iterable[Any], scope: Scope, *, is_complete: bool = True) -> OneOf:
    """The members for which values can be made."""
    members, refusals = [], []
    for annotation in annotations:
        try:
            members.append(scope.shape_of(annotation))
        except Unsupported as refusal:
            refusals.append(refusal)
    # None alone would let the contract hold without ever seeing a real value.
    is_only_none = members == [STANDARD_SHAPES[None]] and refusals
    if not members or (is_only_none and not scope.enclosing):
        raise refusals[0]
    if is_only_none:
        members = [stand_in([None], refusals[0])]
    return union(members, is_complete=is_complete and not refusals)


def union(members: abc.Iterable[Shape], *, is_complete: bool) -> OneOf:
    """A tree's leaves come first, since inputs shrink towards the first member."""
    ordered = sorted(
        members, key=lambda member: repr(member.simplest()).count("(") if isinstance(member, Record) else 0
    )
    return OneOf(tuple(ordered), is_complete=is_complete)


def optional(shape: Shape) -> Shape:
    return OneOf((Choice((OMITTED,)), shape))


def stand_in(values: abc.Iterable[Any], refusal: Unsupported) -> Choice:
    """The few values at hand, for a type that cannot be generated."""
    reason = str(refusal)
    return Choice(tuple(values), is_complete=False, gap=reason if reason == NO_ANNOTATION else f"it needs {reason}")
