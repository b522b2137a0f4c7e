"""Watching how the project's objects come about: a constructor call, and the method calls that changed them since.

A profiler notes the outermost calls on each object, and its state after each. If the state is another when the object
is next seen, something unseen changed it. An assignment to a public attribute is then added as a step, and any other
change loses the origin. So an origin is only given for the very state that it led to, and no reference to the object is
needed: one that takes over another's id is either in the same state, or is not recognised.
"""

import dis
import inspect
import sys
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, TypeAlias

from attrs import define, field

from invar_python.engine.inputs.states import is_own_class, state_of, stored_attributes

Node: TypeAlias = Any
"""A value as JSON data. `capture` lists the kinds."""

MAX_STEPS = 40
_MAX_CALLS = 300
_MAX_OBJECTS = 20_000
# In events of the profiler.
_MAX_EFFORT, _EFFORT_OF_A_LOOK = 600_000, 200
_CONSTRUCTORS = ("__init__", "__new__")
_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@define
class Origin:
    """`arguments` are the constructor's, by position and by name. A step is a method's name with its own."""

    cls: type
    arguments: list[Node]
    state: dict[str, int]
    steps: list[Node] = field(factory=list)
    calls: int = 0


class _Call(NamedTuple):
    key: int
    name: str
    arguments: list[Node] | None


class Origins:
    """`capture` raises for a value that it cannot take."""

    def __init__(self, capture: Callable[[Any], Node]) -> None:
        self._capture = capture
        self._known: dict[int, Origin] = {}
        self._running: dict[FrameType, _Call] = {}
        self._busy: set[int] = set()
        self._effort = 0

    def watch(self) -> None:
        """Until it is spent, since it makes a loop over the project's objects many times slower."""
        self._effort = 0
        self._running.clear()
        self._busy.clear()
        sys.setprofile(self._on_event)

    def latest(self) -> list[Origin]:
        """Those of the objects that were last seen, the newest first."""
        return list(reversed(self._known.values()))

    def of(self, value: Any) -> Origin | None:
        origin = self._known.get(id(value))
        if origin is None or origin.cls is not type(value):
            return None
        state = state_of(value)
        changed = [name for name in state | origin.state if state.get(name) != origin.state.get(name)]
        if changed and (id(value) in self._busy or not all(name[:1].isalpha() and name in state for name in changed)):
            return None
        if changed:
            del self._known[id(value)]  # an attribute may lead back here
            attributes = stored_attributes(value)
            origin.steps += [["__setattr__", [name, self._capture(attributes[name])], {}] for name in changed]
            if "['same', " in repr(origin.steps):
                return None
            origin.state, self._known[id(value)] = state, origin
        return origin if len(origin.steps) <= MAX_STEPS else None

    def _on_event(self, frame: FrameType, event: str, result: Any) -> None:
        self._effort += 1
        if self._effort > _MAX_EFFORT:
            sys.setprofile(None)
        try:
            if event == "call":
                if _may_be_method(frame.f_code):
                    self._enter(frame)
            elif event == "return" and frame in self._running:
                self._leave(frame, result)
        except Exception:  # the code must go on as if it were not watched, and the next look at the state tells
            return

    def _enter(self, frame: FrameType) -> None:
        code, variables = frame.f_code, frame.f_locals
        receiver = variables[code.co_varnames[0]]
        cls: Any = receiver if code.co_name == "__new__" else type(receiver)
        key = id(receiver)
        if key in self._busy or not is_own_class(cls):
            return
        name, function = _member(cls, code)
        if function is None:
            return
        self._effort += _EFFORT_OF_A_LOOK
        if name in _CONSTRUCTORS:
            self._known.pop(key, None)
        elif (origin := self.of(receiver)) is None or origin.calls > _MAX_CALLS:
            self._known.pop(key, None)
            return
        try:
            arguments = self._arguments(function, variables)
        except Exception:
            arguments = None
        if name != code.co_name and arguments:  # a property's setter
            arguments[0].insert(0, code.co_name)
        self._running[frame] = _Call(key, name, arguments)
        self._busy.add(key)

    def _arguments(self, function: FunctionType, variables: dict[str, Any]) -> list[Node]:
        """Those that have their default are left out, as another version may lack them."""
        positional: list[Any] = []
        keywords: dict[str, Any] = {}
        parameters = _parameters(function)
        has_more = any(found.kind is found.VAR_POSITIONAL and variables[found.name] for found in parameters)
        has_gap = False
        for parameter in parameters:
            value = variables[parameter.name]
            is_named = parameter.kind is parameter.KEYWORD_ONLY
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional += value
            elif parameter.kind is parameter.VAR_KEYWORD:
                keywords |= value
            elif value is parameter.default and (is_named or not has_more):
                has_gap = True
            elif has_gap or is_named:
                keywords[parameter.name] = value
            else:
                positional.append(value)
        return [list(map(self._capture, positional)), {name: self._capture(value) for name, value in keywords.items()}]

    def _leave(self, frame: FrameType, result: Any) -> None:
        key, name, arguments = self._running.pop(frame)
        self._busy.discard(key)
        value = result if name == "__new__" else frame.f_locals[frame.f_code.co_varnames[0]]
        can_repeat = arguments is not None and dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
        origin = self._known.pop(id(value), None)
        if name in _CONSTRUCTORS:
            is_its_own = name == "__init__" or id(type(value)) == key
            origin = Origin(type(value), arguments or [], state_of(value)) if can_repeat and is_its_own else None
        elif origin and (state := state_of(value)) != origin.state:
            if not can_repeat or (name.startswith("_") and not name.endswith("__")):
                return
            origin.steps.append([name, *(arguments or ())])
            origin.state = state
        if origin:
            origin.calls += 1
            self._known[id(value)] = origin
            if len(self._known) > _MAX_OBJECTS:
                del self._known[next(iter(self._known))]


def _may_be_method(code: CodeType) -> bool:
    is_in_class = code.co_name in _CONSTRUCTORS or code.co_qualname.rpartition(".")[0][-1:] not in ("", ">")
    return is_in_class and code.co_argcount > 0 and not code.co_flags & _LAZY


@cache
def _member(cls: type, code: CodeType) -> tuple[str, FunctionType | None]:
    """The method by which a caller reaches the code, and the function that has it."""
    member = inspect.getattr_static(cls, code.co_name, None)
    ways = [(code.co_name, member.__func__ if code.co_name == "__new__" and member else member)]
    if isinstance(member, property):
        ways = [("__getattribute__", member.fget), ("__setattr__", member.fset), ("__delattr__", member.fdel)]
    for name, function in ways:
        if type(function) is FunctionType and getattr(inner := inspect.unwrap(function), "__code__", None) is code:
            return name, inner
    return "", None


@cache
def _parameters(function: FunctionType) -> list[inspect.Parameter]:
    # A bare copy, since reading annotations may run code.
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return list(inspect.signature(bare).parameters.values())[1:]
