"""Building, and writing as source, the values that `capture` took. Names mean the version that is in use."""

import ast
import copyreg
import importlib
import json
import linecache
import pickle
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache, reduce
from types import CodeType
from typing import Any, NamedTuple

from attrs import frozen

from invar_core import digest, read_signature
from invar_python.engine.inputs.function_source import DOCTEST_FILE
from invar_python.engine.inputs.origins import Node
from invar_python.engine.inputs.shapes import BUILDING
from invar_python.engine.inputs.states import built_in_base, is_own_class, layout_of, state_of

CLASS_SOURCE = "__invar_class_source__"
"""The attribute in which a class of the tests keeps its text, and the values that it names."""

_reconstructor: Any = vars(copyreg)["_reconstructor"]
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


@frozen(eq=False)
class Captured:
    """A value that is only used whole. It stands in a `Choice`, which builds it anew for each call."""

    node: Node

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return built(self.node, {}) if BUILDING in memo else self

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        return built(self.node, {})(*positional, **named)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Captured) and repr(self.node) == repr(other.node)

    def __hash__(self) -> int:
        return hash(repr(self.node))

    def source(self, renderer: Any) -> str:
        text = _written(self.node, renderer)
        return f"(lambda: {text})()" if ":=" in text else text


class Invocation(NamedTuple):
    """Of a method, by its name, or of what makes an object."""

    callee: Any
    positional: list[Any]
    named: dict[str, Any]


@frozen(eq=False)
class Made(Captured):
    """An object that can be varied, by making these calls with other arguments."""

    start: Invocation
    steps: tuple[Invocation, ...]


def restored_call(text: str) -> dict[str, Any]:
    """Observed values, with `Captured` ones in the place of objects. It may run the project's code."""
    arguments = {}
    for name, node in json.loads(text).items():
        with suppress(Exception):  # it names what this version lacks
            arguments[name] = _restored(node)
    return arguments


def stands_for(value: Any, known: Any) -> bool:
    """Whether it is captured by the name of that very object."""
    return type(value) is Captured and value.node[0] == "name" and built(value.node, {}) is known


def made_in(value: Any) -> Iterator[Made]:
    """At any depth."""
    if isinstance(value, Made):
        yield value
        value = [(call.positional, call.named) for call in (value.start, *value.steps)]
    if type(value) in (dict, *_COLLECTIONS.values()):
        for item in value.items() if type(value) is dict else value:
            yield from made_in(item)


def _restored(node: Node) -> Any:
    if _is_tangled(node):
        built(node, {})
        return Captured(node)
    match node:
        case ["dict", pairs]:
            return {_restored(key): _restored(value) for key, value in pairs}
        case [str(kind), items] if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](map(_restored, items))
        case ["call", maker, positional, named, steps]:
            start = _invocation(built(maker, {}) if maker[0] == "name" else Captured(maker), positional, named)
            return Made(node, start, tuple(_invocation(*step) for step in steps))
    value = built(node, {})
    match node:
        case ["state", *_]:
            return _constructed(node, value) or Captured(node)
        case ["name" | "source", *_] if not isinstance(value, Enum):
            return Captured(node)
    return value


def _is_tangled(node: Node) -> bool:
    """Whether its own parts share an object, which varying them one by one would undo."""
    if type(node) is not list or node[0] == "call":
        return type(node) is list and any(map(_reaches_out, (*node[2], *node[3].values(), *node[4])))
    return '["same",' in json.dumps(node)


def _reaches_out(node: Node) -> bool:
    text = json.dumps(node)
    return '["same",' in text and '["shared",' not in text


def _invocation(callee: Any, positional: list[Node], named: dict[str, Node]) -> Invocation:
    return Invocation(callee, list(map(_restored, positional)), {name: _restored(node) for name, node in named.items()})


def _constructed(node: Node, value: Any) -> Any:
    """The constructor call that gives exactly this state, if its attributes or its content are the arguments."""
    _, cls, content, attributes, _ = node
    guesses: list[tuple[list[Node], dict[str, Node]]] = [([content], {})] if content is not None else []
    guesses += [(content[1], {})] if isinstance(value, tuple) else []
    with suppress(ValueError, TypeError):
        stored = {name.lstrip("_"): part for name, part in attributes.items()}
        guesses.append(([], {name: stored[name] for name in read_signature(type(value)).parameters if name in stored}))
    for positional, named in guesses:
        with suppress(Exception):
            if state_of(built(call := ["call", cls, positional, named, []], {})) == state_of(value):
                return _restored(call)
    return None


def built(node: Node, shared: dict[int, Any], number: int = -1) -> Any:
    """What can contain itself is put into `shared`, under its `number`, before it is filled."""

    def build(part: Node) -> Any:
        return built(part, shared)

    def call(function: Any, positional: list[Node], named: dict[str, Node]) -> Any:
        return function(*map(build, positional), **{name: build(part) for name, part in named.items()})

    value: Any
    match node:
        case ["same", earlier]:
            return shared[earlier]
        case ["shared", own, inner]:
            value = shared[own] = built(inner, shared, own)
        case ["list", items]:
            value = shared[number] = []
            value.extend(map(build, items))
        case ["dict", pairs]:
            value = shared[number] = {}
            value.update((build(key), build(item)) for key, item in pairs)
        case ["bytes", text]:
            return text.encode("latin-1")
        case ["pickle", text]:
            return pickle.loads(text.encode("latin-1"))
        case ["number", kind, text]:
            return int(text, 16) if kind == "int" else float(text)
        case ["name", module, path]:
            return reduce(getattr, filter(None, path.split(".")), importlib.import_module(module))
        case ["source", text, names]:
            values = {name: build(part) for name, part in names.items()}
            return _class(text, values) if _compiled(text)[2] else _defined(text, values)
        case ["call", maker, positional, named, steps]:
            value = call(build(maker), positional, named)
            for method, *arguments in steps:
                call(getattr(value, method), *arguments)
        case ["state", owner, content, attributes, layout]:
            cls = build(owner)
            if owner[0] == "name" and layout_of(cls, tuple(attributes)) != layout:
                raise ValueError(f"this version of {cls.__qualname__} may keep its state in another way")
            value = shared[number] = _reconstructor(cls, built_in_base(cls), build(content))
            for name, part in attributes.items():
                object.__setattr__(value, name, build(part))
        case [kind, items]:
            return _COLLECTIONS[kind](map(build, items))
        case _:
            return node
    return value


@cache
def _compiled(text: str) -> tuple[CodeType, str, bool]:
    """With the name that it defines, and whether that is a class. Its text stays at hand for counterexamples."""
    statement = ast.parse(text).body[0]
    name = getattr(statement, "name", "")
    file = f"{DOCTEST_FILE}{digest(text)}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    return compile(text, file, "exec" if name else "eval"), name, isinstance(statement, ast.ClassDef)


def _defined(text: str, values: dict[str, Any]) -> Any:
    code, name, _ = _compiled(text)
    names = {"__name__": "builtins", **values}
    result = eval(code, names)
    return names[name] if name else result


_classes: dict[object, type] = {}


def _class(text: str, values: dict[str, Any]) -> type:
    """One for each version, so that its instances are of one type."""
    key = (text, *(id(value) for value in values.values() if callable(value) or type(value) is type(ast)))
    if key not in _classes:
        cls = _classes[key] = _defined(text, values)
        setattr(cls, CLASS_SOURCE, (text, values))
        # So that it counts as the project's, as it did in the tests.
        cls.__module__ = next(filter(is_own_class, cls.__mro__[1:]), cls).__module__
    return _classes[key]


def _written(node: Node, renderer: Any, own: str = "") -> str:
    """A value that is given a name, its `own` if it is shared, stands first in a list of what is then done to it."""

    def write(part: Node) -> str:
        return _written(part, renderer)

    def arguments(positional: list[Node], named: dict[str, Node]) -> str:
        keywords = (
            f"{name}={write(part)}" if name.isidentifier() else f"**{{{name!r}: {write(part)}}}"
            for name, part in named.items()
        )
        return f"({', '.join([*map(write, positional), *keywords])})"

    def followed_by(start: str, actions: list[str]) -> str:
        if own:
            return f"[({own} := {start}), {', '.join(actions)}][0]" if actions else f"({own} := {start})"
        return f"(lambda it: [it, {', '.join(actions)}][0])({start})" if actions else start

    it = own or "it"
    match node:
        case ["same", number]:
            return f"shared_{number}"
        case ["shared", number, inner]:
            return _written(inner, renderer, f"shared_{number}")
        case ["list" | "dict" as kind, _] if own:
            return followed_by(f"{kind}()", [f"{own}.{'extend' if kind == 'list' else 'update'}({write(node)})"])
        case ["dict", pairs]:
            return "{" + ", ".join(f"{write(key)}: {write(item)}" for key, item in pairs) + "}"
        case [str(kind), items] if kind in _COLLECTIONS:
            listed = f"[{', '.join(map(write, items))}]"
            return followed_by(listed if kind == "list" else f"{kind}({listed})", [])
        case ["call", maker, positional, named, steps]:
            actions = [f"{it}.{method}{arguments(*given)}" for method, *given in steps]
            return followed_by(write(maker) + arguments(positional, named), actions)
        case ["state", owner, content, attributes, _]:
            base = built_in_base(built(owner, {}))
            start = f"object.__new__({write(owner)})"
            if base is not object:
                start = renderer.name(_reconstructor) + f"({write(owner)}, {renderer.name(base)}, {write(content)})"
            return followed_by(
                start, [f"object.__setattr__({it}, {name!r}, {write(part)})" for name, part in attributes.items()]
            )
        case ["name", module, name] if name and not callable(value := built(node, {})) and not isinstance(value, Enum):
            return str(renderer.global_name(module, name, value))
    return str(renderer.literal(built(node, {})))
