"""Writing a recipe as source that can be pasted into the function's own module."""

import ast
import builtins
import datetime
import math
import pickle
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import partial
from inspect import Parameter, isroutine
from keyword import iskeyword
from types import FunctionType, ModuleType
from typing import Any

from invar_core import read_signature
from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.callables import FORMULA
from invar_python.engine.inputs.captured import CLASS_SOURCE, Captured
from invar_python.engine.inputs.function_source import DOCTEST_FILE, definition_in_source, outer_values
from invar_python.engine.inputs.recipes import recipe_or_none
from invar_python.engine.inputs.scope import plugin_shape
from invar_python.engine.inputs.shapes import (
    OMITTED,
    Builder,
    Choice,
    Field,
    Many,
    Misfit,
    OneOf,
    Recipe,
    Record,
    Scalar,
    Shape,
    builder_of,
)
from invar_python.engine.inputs.streams import SOURCES

_LONG_RUN = 12
_MADE_FROM_TEXT = ("fractions", "ipaddress", "pathlib", "uuid", "zoneinfo")


class Renderer:
    """Writes source for the module whose names are `namespace`."""

    def __init__(self, namespace: Mapping[str, Any], calls: Mapping[int, tuple[Any, ...]] | None = None) -> None:
        self._namespace = namespace
        self._calls = calls or {}
        self._open: set[FunctionType] = set()  # being written, and perhaps named by one another

    def knowing(self, calls: Mapping[int, tuple[Any, ...]]) -> "Renderer":
        """One that writes objects as the calls that made them: by id, `(object, function, positional, keywords)`."""
        return Renderer(self._namespace, calls)

    def source(self, shape: Shape, recipe: Recipe) -> str:
        """Empty for a value that is left out."""
        if isinstance(shape, Scalar):
            return self.literal(recipe)
        if isinstance(shape, Choice):
            return self.literal(shape.values[recipe])
        if isinstance(shape, OneOf):
            return self.source(shape.members[recipe[0]], recipe[1])
        if builder := builder_of(shape):
            return self._built(builder, shape, recipe)
        return self._collection(shape, recipe) if isinstance(shape, Many) else self._record(shape, recipe)

    def _built(self, builder: Builder, shape: Many | Record, recipe: Recipe) -> str:
        try:
            if isinstance(shape, Many):
                return builder.source(self, [shape.element.build(item) for item in recipe])
            return builder.source(self, *shape.values(recipe).values())
        except ValueError:  # a report may quote an input that was discarded
            return "<a value that cannot be built>"

    def arguments(self, fields: tuple[Field, ...], recipe: Recipe) -> str:
        written, has_gap = [], False
        is_positional = any(field.kind in (Parameter.VAR_POSITIONAL, Parameter.POSITIONAL_ONLY) for field in fields)
        for field, part in zip(fields, recipe, strict=True):
            is_default = repr(part) == repr(field.default) and not is_positional
            text = "" if is_default else self.source(field.shape, part)
            if not text:
                has_gap = True
            elif field.kind is Parameter.VAR_POSITIONAL and isinstance(field.shape, Many):
                written += [] if has_gap else [self.source(field.shape.element, item) for item in part]
            elif field.kind is Parameter.VAR_POSITIONAL:
                written += [] if has_gap else [f"*{text}"]
            elif field.kind is Parameter.VAR_KEYWORD:
                written += [] if text == "{}" else [f"**{text}"]
            elif iskeyword(field.name) or not field.name.isidentifier():
                written.append(f"**{{{field.name!r}: {text}}}")
            else:
                written.append(f"{field.name}={text}" if has_gap or field.kind is Parameter.KEYWORD_ONLY else text)
        return ", ".join(written)

    def literal(self, value: Any) -> str:
        if value is OMITTED:
            return ""
        if isinstance(value, Captured):
            return value.source(self)
        if isinstance(value, Enum):
            owner = self.name(type(value))
            is_named = (value.name or "").isidentifier() and not iskeyword(value.name)
            return f"{owner}.{value.name}" if is_named else f"{owner}({self.literal(value.value)})"
        if isinstance(value, Decimal):
            return f"{self.name(Decimal)}({str(value)!r})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float({str(value)!r})"
        if type(value) is complex:
            return self.call(complex, value.real, value.imag)
        if isinstance(value, str | bytes) and len(value) > _LONG_RUN and len(set(value)) == 1:
            return f"{value[:1]!r} * {len(value)}"
        if formula := getattr(value, "__dict__", {}).get(FORMULA):
            return f"({formula})"
        if isinstance(value, ModuleType):
            return self._module(value.__name__)
        if type(value) is partial:
            return self.call(partial, value.func, *value.args, **value.keywords)
        if isinstance(value, re.Pattern):
            return self.call(re.compile, value.pattern, *filter(None, [value.flags & ~re.UNICODE.value]))
        if callable(value) and hasattr(value, "__qualname__"):
            return self._callable(value)
        return self._compound(value)

    def call(self, function: Any, *positional: Any, **keywords: Any) -> str:
        named = (f"{name}={self.literal(value)}" for name, value in keywords.items())
        return f"{self.literal(function)}({', '.join([*map(self.literal, positional), *named])})"

    def _callable(self, value: Any) -> str:
        holder = getattr(value, "__self__", getattr(value, "__objclass__", None)) if isroutine(value) else None
        if holder is not None and not isinstance(holder, ModuleType):
            source = self.literal(holder)
            return (source if isinstance(holder, type) else f"({source})") + f".{value.__name__}"
        is_named = any(known is value for known in self._namespace.values())
        if not isinstance(value, FunctionType) or is_named or value in self._open:
            return self.name(value)
        is_nameless = "<" in value.__qualname__ or value.__code__.co_filename.startswith(DOCTEST_FILE)
        definition = definition_in_source(value) if is_nameless else None
        return self._rewritten(value, definition) if definition else self.name(value)

    def _rewritten(self, function: FunctionType, definition: Any) -> str:
        """Its definition, with the values that it uses and the module lacks."""
        self._open.add(function)
        definition.args.defaults = [self._tree(value) for value in function.__defaults__ or ()]
        definition.decorator_list = []
        outer = outer_values(function, definition).items()
        bound = {name: self.literal(value) for name, value in outer if self._namespace.get(name, OMITTED) is not value}
        self._open.remove(function)
        text = ast.unparse(definition)
        if isinstance(definition, ast.Lambda):
            return f"(lambda {', '.join(bound)}: {text})({', '.join(bound.values())})" if bound else f"({text})"
        return _executed(text, definition.name, bound)

    def _class(self, cls: type, text: str, values: dict[str, Any]) -> str:
        if text.endswith(":\n    pass") and text.count("\n") == 1 and type(cls) is type:
            return f"type({cls.__name__!r}, {self.literal(cls.__bases__)}, {{}})"
        lacking = {name: value for name, value in values.items() if self._namespace.get(name, OMITTED) is not value}
        return _executed(text, cls.__name__, {name: self.literal(value) for name, value in lacking.items()})

    def _tree(self, value: Any) -> ast.expr:
        return ast.Name(self.literal(value))  # `unparse` writes a name as it is

    def _compound(self, value: Any) -> str:
        """For values that the user listed. Their `repr` may use names that the module lacks, or be no source at all."""
        kind = type(value)
        if kind is dict:
            return "{" + ", ".join(f"{self.literal(key)}: {self.literal(item)}" for key, item in value.items()) + "}"
        if kind in (list, tuple, set, frozenset):
            items = list(map(self.literal, value))
            listed = f"[{', '.join(items)}]"
            return _tuple(items) if kind is tuple else listed if kind is list else f"{kind.__name__}({listed})"
        if kind.__module__ == "builtins":
            return repr(value)
        if kind.__module__ == "datetime" and "zoneinfo" not in repr(value):
            return re.sub(r"datetime\.(\w+)", lambda match: self.name(getattr(datetime, match[1])), repr(value))
        if kind.__module__.partition(".")[0] in _MADE_FROM_TEXT:
            return f"{self.name(kind)}({str(value)!r})"
        if id(value) in self._calls:
            _, function, positional, keywords = self._calls[id(value)]
            return self.call(function, *positional, **keywords)
        for name, candidate in getattr(sys.modules.get(kind.__module__), "__dict__", {}).items():
            if candidate is value:
                return self.global_name(kind.__module__, name, value)
        with suppress(Exception):
            arguments = {name: getattr(value, name) for name in read_signature(kind).parameters}
            if hasattr(kind, "__match_args__") and kind(**arguments) == value:
                return self.call(kind, **arguments)
        with suppress(Exception):
            return self._by_input_type(value)
        with suppress(Exception):
            return f"{self._module('pickle')}.loads({pickle.dumps(value)!r})"
        return repr(value)

    def _by_input_type(self, value: Any) -> str:
        """An array that a strategy made, say, reads as a generated one does. It raises if no builder can make it."""
        shape = plugin_shape("shape", type(value), new_scope(names={}, examples=[value]))
        members = shape.members if isinstance(shape, OneOf) else (shape,)
        for member in members:
            recipe = recipe_or_none(member, value) if member and builder_of(member) else None
            if member and recipe is not None and repr(member.build(recipe)) == repr(value):
                return self.source(member, recipe)
        raise Misfit

    def name(self, thing: Any) -> str:
        """How the module can refer to a class or function."""
        if isinstance(thing, Captured):
            return thing.source(self)
        own_name = thing.__name__
        if isinstance(thing, type) and CLASS_SOURCE in vars(thing):
            return self._class(thing, *vars(thing)[CLASS_SOURCE])
        if isinstance(thing, type) and "[" in own_name:  # a subclass that subscripting its base made
            base = self.name(thing.__mro__[1])
            with suppress(Exception):
                if eval(subscripted := base + own_name[own_name.index("[") :], dict(self._namespace)) is thing:
                    return str(subscripted)
            return base
        if self._namespace.get(own_name, getattr(builtins, own_name, None)) is thing:
            return str(own_name)
        for name, value in self._namespace.items():
            if value is thing:
                return name
        if thing.__module__ == self._namespace.get("__name__"):
            return str(thing.__qualname__)
        homes = (thing.__module__.partition(".")[0].lstrip("_"), thing.__module__.partition("._")[0])
        public = (home for home in homes if getattr(sys.modules.get(home), own_name, None) is thing)
        home = next(public, thing.__module__)
        return f"{self._module(home)}.{thing.__qualname__}"

    def global_name(self, module: str, name: str, value: Any) -> str:
        return name if self._namespace.get(name, OMITTED) is value else f"{self._module(module)}.{name}"

    def _module(self, dotted: str) -> str:
        for name, value in self._namespace.items():
            if isinstance(value, ModuleType) and value.__name__ == dotted:
                return name
        if "." in dotted:
            return f"__import__('importlib').import_module({dotted!r})"
        return f"__import__({dotted!r})"

    def _collection(self, shape: Many, recipe: Recipe) -> str:
        if shape.container is dict and isinstance(shape.element, Record):
            key, value = (field.shape for field in shape.element.fields)
            return "{" + ", ".join(f"{self.source(key, k)}: {self.source(value, v)}" for k, v in recipe) + "}"
        items = [self.source(shape.element, part) for part in recipe]
        if shape.container is tuple:
            return _tuple(items)
        if shape.container is set and items:
            return "{" + ", ".join(items) + "}"
        is_run = len(items) > _LONG_RUN and len(set(items)) == 1 and isinstance(shape.element, Scalar)
        listed = f"[{items[0]}] * {len(items)}" if is_run else f"[{', '.join(items)}]"
        if shape.container in SOURCES:
            return SOURCES[shape.container].format(listed)
        return listed if shape.container is list else f"{self.name(shape.container)}({listed})"

    def _record(self, shape: Record, recipe: Recipe) -> str:
        if shape.style == "call":
            return f"{self.name(shape.factory)}({self.arguments(shape.fields, recipe)})"
        if shape.style == "step":
            return f"it.{shape.factory.name}({self.arguments(shape.fields, recipe)})"
        parts = {field.name: self.source(field.shape, part) for field, part in zip(shape.fields, recipe, strict=True)}
        if shape.style == "history":
            steps = parts["steps"][1:-1].removesuffix(",")
            return f"(lambda it: [it, {steps}][0])({parts['start']})" if steps else parts["start"]
        if shape.style == "function" and len(parts) > 1:
            return f"(lambda *a, **_: [{', '.join(parts.values())}][sum(repr(a).encode()) % {len(parts)}])"
        if shape.style == "function":
            return f"(lambda *_, **__: {parts['result']})"
        if shape.style == "tuple":
            return _tuple(list(parts.values()))
        entries = "{" + ", ".join(f"{name!r}: {text}" for name, text in parts.items() if text) + "}"
        return f"type('Stub', (), {entries})()" if shape.style == "object" else entries


def _executed(definition: str, name: str, bound: Mapping[str, str]) -> str:
    names = ", ".join(["**globals()", *(f"{name!r}: {source}" for name, source in bound.items())])
    return f"(lambda names: exec({definition!r}, names) or names[{name!r}])({{{names}}})"


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
