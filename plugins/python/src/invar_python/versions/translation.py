"""Taking values from one version to the other. Each has classes of its own, which the other's code would refuse."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from inspect import Parameter
from types import FunctionType, MethodType, ModuleType
from typing import Any

from attrs import evolve

from invar_core import read_annotations
from invar_python.engine.inputs.shapes import OMITTED, Choice, Many, OneOf, Record, Shape
from invar_python.versions.terms import constructor_defaults

_Modules = Mapping[str, ModuleType]


def paired(first: Sequence[str], second: Sequence[str]) -> dict[str, str]:
    """Names pair with themselves. Of the rest, those in the same place, or in the same order, count as renamed."""
    lost, gained = [name for name in first if name not in second], [name for name in second if name not in first]
    in_place = {old: new for old, new in zip(first, second, strict=False) if old in lost and new in gained}
    renamed = dict(zip(lost, gained, strict=True)) if len(lost) == len(gained) else in_place
    return {name: renamed.get(name, name) for name in first if name in second or name in renamed}


class Translation:
    """`guessed` has the shapes that make up a value for a constructor's new parameter."""

    def __init__(self, source: _Modules, target: _Modules, *, lends_members: bool = False) -> None:
        self._classes = _counterparts(list(_classes_in(source)), list(_classes_in(target)))
        self._known: dict[int, Any] = {id(old): new for old, new in self._classes.items()}
        for old, new in self._classes.items():
            if issubclass(old, Enum) and issubclass(new, Enum):
                names = paired(list(old.__members__), list(new.__members__))
                self._known |= {id(old[first]): new[second] for first, second in names.items()}
                lacking = [member for member in old if lends_members and id(member) not in self._known]
                self._known |= {id(member): _stranger(member, new) for member in lacking}
        self._known = dict(_named_values(source, target)) | self._known
        self._shapes: dict[Shape, Shape] = {}
        self.guessed: set[Shape] = set()

    def counterpart(self, cls: type) -> type:
        return self._classes.get(cls, cls)

    def value(self, value: Any) -> Any:
        with suppress(Exception):
            return (
                self._known.get(id(value), value) if type(value) is object else copy.deepcopy(value, dict(self._known))
            )
        return value

    def shape(self, shape: Any) -> Any:
        """One that takes the same recipes, and builds the other version's objects."""
        if shape not in self._shapes:
            self._shapes[shape] = self._new_shape(shape)
        return self._shapes[shape]

    def _new_shape(self, shape: Shape) -> Shape:
        if isinstance(shape, Choice):
            # `OMITTED` is told by its identity, and must not be copied.
            return evolve(
                shape, values=tuple(value if value is OMITTED else self.value(value) for value in shape.values)
            )
        if isinstance(shape, OneOf):
            return evolve(shape, members=tuple(map(self.shape, shape.members)))
        if isinstance(shape, Many):
            return evolve(shape, container=self._maker(shape.container), element=self.shape(shape.element))
        if not isinstance(shape, Record):
            return shape
        twin = evolve(shape, fields=tuple(evolve(field, shape=self.shape(field.shape)) for field in shape.fields))
        if shape.style == "call" and isinstance(shape.factory, type) and shape.factory in self._classes:
            return self._constructed(twin, self._classes[shape.factory])
        return evolve(twin, factory=self._maker(shape.factory)) if shape.style == "call" and shape.factory else twin

    def _maker(self, make: Any) -> Any:
        if isinstance(make, type):
            return self.counterpart(make)
        if id(make) in self._known:
            return self._known[id(make)]
        if isinstance(make, MethodType) and isinstance(make.__self__, type):
            with suppress(AttributeError):
                return getattr(self.counterpart(make.__self__), make.__name__)

        def made(*positional: Any, **keywords: Any) -> Any:
            value = make(*positional, **keywords)
            return self.value(value) if type(value) in self._classes else value

        return made

    def _constructed(self, twin: Record, cls: type) -> Record:
        """The constructor may have gained, lost or renamed parameters."""
        own = [field.name for field in twin.fields]
        makers: Mapping[str, Callable[[], Any] | None] = {}
        if all(field.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY) for field in twin.fields):
            with suppress(ValueError, TypeError):
                makers = constructor_defaults(cls)
        if not makers:
            return evolve(twin, factory=cls, demands=())
        by_keyword = tuple(evolve(field, kind=Parameter.KEYWORD_ONLY) for field in twin.fields)
        if list(makers) == own:
            return evolve(twin, fields=by_keyword, factory=cls, demands=())
        names = paired(own, list(makers))
        added = {name: make for name, make in makers.items() if make and name not in names.values()}

        def construct(**given: Any) -> Any:
            carried = {names[name]: value for name, value in given.items() if name in names}
            return cls(**carried, **{name: make() for name, make in added.items()})

        adapted = evolve(twin, fields=by_keyword, factory=construct, demands=())
        self.guessed.update([adapted] if added else [])
        return adapted


def _stranger(member: Enum, cls: Any) -> Any:
    """A member that the other version lacks is of its type there too, but equals none of its members."""
    with suppress(Exception):
        kind = cls._member_type_
        made = object.__new__(cls) if kind is object else kind.__new__(cls, member.value)
        vars(made).update(vars(member), __objclass__=cls)
        return made
    return member


def _named_values(source: _Modules, target: _Modules) -> Iterator[tuple[int, Any]]:
    """By id, the functions and the sentinels that both versions have under one name. Code tells them by identity."""
    for name in source.keys() & target.keys():
        others = vars(target[name])
        for key, value in list(vars(source[name]).items()):
            kind: Any = type(value)
            is_sentinel = kind is object or (kind.__module__ in source and not getattr(value, "__dict__", None))
            if (kind is FunctionType or (is_sentinel and kind.__eq__ is object.__eq__)) and key in others:
                yield id(value), others[key]


def _classes_in(modules: _Modules) -> Iterator[type]:
    pending: list[Any] = list(modules.values())
    seen = set()
    for holder in pending:
        for value in list(vars(holder).values()):
            if issubclass(type(value), type) and value.__module__ in modules and value not in seen:
                seen.add(value)
                pending.append(value)
                yield value


def _counterparts(source: list[type], target: list[type]) -> dict[type, type]:
    """By module and name; then by name, for a moved class; then by bases and members, for a renamed one."""
    keys: tuple[Callable[[type], object], ...] = (
        lambda cls: (cls.__module__, cls.__qualname__),
        lambda cls: cls.__qualname__,
        lambda cls: (_bases(cls), frozenset([*vars(cls), *read_annotations(cls)])),
        lambda cls: (_bases(cls), cls.__module__),
    )
    pairs: dict[type, type] = {}
    for key in keys:
        taken = set(pairs.values())
        free: dict[object, list[type]] = {}
        for cls in (cls for cls in target if cls not in taken):
            free.setdefault(key(cls), []).append(cls)
        for cls in source:
            if cls not in pairs and (alike := free.get(key(cls))):
                pairs[cls] = alike.pop(0)
    return pairs


def _bases(cls: type) -> tuple[str, ...]:
    return tuple(base.__name__ for base in cls.__mro__[1:] if base.__module__ in ("builtins", "enum"))
