"""A live call's arguments as JSON, from which another process can build them on any version of the project.

Nothing is changed or used up. None, booleans, text and ordinary numbers stand for themselves, and all else is a list:

    ["list", items]                              likewise "tuple", "set" and "frozenset", and "dict" with pairs
    ["bytes", text], ["number", kind, text]      the latter for NaN, infinities and huge integers
    ["name", module, name]                       a module, class, function, enum member or sentinel
    ["source", text, values by name]             a lambda, or a function or class of the tests
    ["call", maker, positional, named, steps]    an object, as it was made. A step is [method, positional, named]
    ["state", class, content, attributes, layout]   one of the project's, where that was not seen
    ["pickle", text]                             a library's value, such as a date or an array
    ["shared", number, node], ["same", number]   an object that is met more than once, and those later meetings
"""

import ast
import copy
import inspect
import io
import json
import linecache
import math
import os
import pickle
import re
import sys
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import tzinfo
from enum import Enum
from functools import cache, partial
from itertools import count
from pathlib import Path
from textwrap import dedent
from types import BuiltinFunctionType, CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

from invar_python.confinement.ownership import belongs_to_tests, is_project_file, project_path
from invar_python.engine.inputs.function_source import definition_in_source, outer_values
from invar_python.engine.inputs.origins import MAX_STEPS, Node, Origins
from invar_python.engine.inputs.states import (
    MAX_DEPTH,
    MAX_PARTS,
    TooLarge,
    built_in_base,
    built_in_content,
    is_own_class,
    layout_of,
    stored_attributes,
)

MAX_LENGTH = 20_000
"""Of one text, file or pickle."""

_LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}
_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedRandom, io.FileIO)
_BOUND = (MethodType, BuiltinFunctionType)
_PICKLING_HOOKS = {"__reduce__", "__reduce_ex__", "__getstate__", "__getnewargs__", "__getnewargs_ex__"}
_EAGER_LIBRARIES = {*sys.stdlib_module_names, "numpy", "pandas", "polars", "pyarrow", "pydantic", "scipy"}


class Uncapturable(Exception):
    pass


def capture_call(arguments: Mapping[str, Any]) -> str:
    """An argument that cannot be taken is left out, so that the others still serve."""
    nodes = {}
    profiler = sys.getprofile()
    sys.setprofile(None)
    try:
        for name, value in arguments.items():
            with suppress(Exception):
                nodes[name] = captured(value)
    finally:
        sys.setprofile(profiler)
    return _text(nodes)


def captured(value: Any) -> Node:
    """Raises `TooLarge`, `Uncapturable`, or whatever a library's `__reduce__` does."""
    return _Capture(count()).node(value, 0)


# What an origin holds ends up inside other values, so it numbers its shared objects apart from theirs.
_origin_numbers = count(MAX_PARTS)
_ORIGINS = Origins(lambda value: _Capture(_origin_numbers).node(value, 0))


@contextmanager
def watching_objects() -> Iterator[Callable[[], None]]:
    """Objects that this thread makes meanwhile are captured as the calls that made them.

    The watch ends after a few thousand such calls. It gives a function that starts it anew.
    """
    earlier = sys.getprofile()
    _ORIGINS.watch()
    try:
        yield _ORIGINS.watch
    finally:
        sys.setprofile(earlier)


def calls_on_seen_objects(path: str, class_name: str, receiver: str) -> Iterator[str]:
    """As `capture_call` gives them, with nothing but a `receiver` of that class, or of a subclass."""
    for origin in _ORIGINS.latest():
        homes = (sys.modules.get(base.__module__) for base in origin.cls.__mro__ if base.__qualname__ == class_name)
        if len(origin.steps) <= MAX_STEPS and any(Path(getattr(home, "__file__", "")).match(path) for home in homes):
            with suppress(Exception):
                yield _text({receiver: ["call", captured(origin.cls), *origin.arguments, origin.steps]})


def _text(nodes: dict[str, Node]) -> str:
    return json.dumps(nodes, ensure_ascii=False, separators=(",", ":"))


class _Capture:
    def __init__(self, free_numbers: Iterator[int]) -> None:
        self._free_numbers = free_numbers
        self._parts = count()
        self._met: dict[int, tuple[Any, list[Any]]] = {}
        self._numbers: dict[int, int] = {}

    def node(self, value: Any, depth: int) -> Node:
        kind = type(value)
        if next(self._parts) > MAX_PARTS or depth > MAX_DEPTH or (kind in (str, bytes) and len(value) > MAX_LENGTH):
            raise TooLarge
        if kind is int and abs(value) > 2**63:
            return ["number", "int", hex(value)]
        if kind is float and not math.isfinite(value):
            return ["number", "float", repr(value)]
        if value is None or kind in (bool, int, float):
            return value
        if kind is str:
            return value if value.isascii() or not re.search("[\ud800-\udfff]", value) else _pickled(value)
        if kind is bytes:
            return ["bytes", value.decode("latin-1")]
        if kind in (tuple, frozenset):
            return self._collection(value, depth)
        if name := _name_of(value):
            return name
        if id(value) in self._met:
            first = self._met[id(value)][1]
            if first and (first[0] in ("pickle", "source") or (first[0] == "call" and not _can_change(value))):
                return first
            return ["same", self._number(id(value))]
        node: list[Any] = []
        self._met[id(value)] = (value, node)  # which also keeps its id from being used again
        node += self._collection(value, depth) if kind in (list, set, dict) else self._object(value, depth + 1)
        if id(value) in self._numbers:
            if node[0] not in ("list", "dict", "state"):
                raise Uncapturable  # it would have to be its own argument
            node[:] = ["shared", self._numbers[id(value)], list(node)]
        return node

    def _number(self, key: int) -> int:
        if key not in self._numbers:
            self._numbers[key] = next(self._free_numbers)
            if first := self._met[key][1]:
                first[:] = ["shared", self._numbers[key], list(first)]
        return self._numbers[key]

    def _collection(self, value: Any, depth: int) -> Node:
        if type(value) is dict:
            return ["dict", [[self.node(part, depth + 1) for part in pair] for pair in value.items()]]
        items = [self.node(item, depth + 1) for item in value]
        return [type(value).__name__, sorted(items, key=repr) if isinstance(value, set | frozenset) else items]

    def _named(self, values: Mapping[str, Any], depth: int) -> dict[str, Node]:
        return {name: self.node(value, depth) for name, value in values.items()}

    def _call(self, depth: int, maker: Any, /, *positional: Any, **named: Any) -> list[Any]:
        nodes = [self.node(value, depth) for value in positional]
        return ["call", self.node(maker, depth), nodes, self._named(named, depth), []]

    def _object(self, value: Any, depth: int) -> Node:
        kind: Any = type(value)
        call = partial(self._call, depth)
        if kind is FunctionType or issubclass(kind, type):
            text, names = _class_source(value) if issubclass(kind, type) else _function_source(value)
            return ["source", text, self._named(names, depth)]
        if kind is GeneratorType:
            return self._generator(value, depth)
        if kind in _BOUND:
            return call(getattr, value.__self__, value.__name__)
        if issubclass(kind, Enum):
            return call(kind, value.value)
        if is_own_class(kind) and (node := self._own_object(value, depth)):
            return node
        if kind in _LOCKS:
            return ["call", ["name", "threading", _LOCKS[kind]], [], {}, []]
        if kind in (io.StringIO, io.BytesIO, *_FILES):
            content, place = _content(value)
            return [*call(io.StringIO if type(content) is str else io.BytesIO, content)[:-1], _seeking(place)]
        if kind in (OrderedDict, Counter, defaultdict):
            return call(kind, *([value.default_factory] if kind is defaultdict else []), dict(value))
        if kind is deque:
            return call(kind, list(value), *[value.maxlen] * (value.maxlen is not None))
        if kind is partial:
            return call(kind, value.func, *value.args, **value.keywords)
        if kind is object or kind.__name__ in ("dict_keys", "dict_values", "dict_items"):
            return call(object) if kind is object else call(list, list(value))
        if not hasattr(kind, "__next__"):
            with suppress(Uncapturable):
                return _pickled(value)
        return self._reduced(value, depth)

    def _own_object(self, value: Any, depth: int) -> Node:
        kind: Any = type(value)
        if origin := _ORIGINS.of(value):
            node = ["call", self.node(kind, depth), *origin.arguments, list(origin.steps)]
            if len(json.dumps(node)) < 2 * MAX_LENGTH:
                return node
        is_built_in = built_in_base(kind) is not object
        native = next(base for base in kind.__mro__ if not inspect.isfunction(base.__new__) and "__new__" in vars(base))
        if not is_built_in and native is not object:
            return None
        attributes = stored_attributes(value)
        content = self.node(built_in_content(value), depth)
        layout = layout_of(kind, tuple(attributes))
        return ["state", self.node(kind, depth), content, self._named(attributes, depth), layout]

    def _reduced(self, value: Any, depth: int) -> Node:
        """As `copy` would make it. That is how an iterator tells what it has left."""
        if _may_be_lazy(type(value)):
            raise Uncapturable
        reduced: list[Any] = [*value.__reduce_ex__(4), None]
        maker, arguments, state, *rest = reduced
        if any(rest):
            raise Uncapturable
        if maker is iter and len(arguments) == 1 and type(arguments[0]) in (list, tuple, str, bytes, range):
            left = arguments[0][state or 0 :]
            return self._call(depth, iter, list(left) if len(left) < MAX_PARTS else left)
        node = self._call(depth, maker, *arguments)
        if state is not None and hasattr(value, "__setstate__"):
            node[-1].append(["__setstate__", [self.node(state, depth)], {}])
        elif state is not None:
            node[-1] += [["__setattr__", [name, part], {}] for name, part in self._named(state, depth).items()]
        return node

    def _generator(self, generator: Any, depth: int) -> Node:
        code, frame = generator.gi_code, generator.gi_frame
        if frame is None:
            return self._call(depth, iter, [])
        variables = dict(frame.f_locals)
        is_new = inspect.getgeneratorstate(generator) == inspect.GEN_CREATED
        if code.co_name == "<genexpr>":
            expression = _generator_expression(code)
            if is_new or len(expression.generators) == 1:
                names = _used(expression, {**frame.f_globals, **{name: variables[name] for name in code.co_freevars}})
                source = ["source", f"lambda items: {ast.unparse(expression)}", self._named(names, depth)]
                return ["call", source, [self.node(variables[".0"], depth)], {}, []]
        elif is_new and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            cells = tuple(_cell(variables.pop(name)) for name in code.co_freevars)
            positional = [variables.pop(name) for name in code.co_varnames[: code.co_argcount]]
            named = frame.f_globals.get(code.co_name)
            is_named = getattr(named, "__code__", None) is code
            function = named if is_named else FunctionType(code, frame.f_globals, closure=cells)
            return self._call(depth, function, *positional, **variables)
        raise Uncapturable


def _may_be_lazy(kind: type) -> bool:
    """Whether a copy may make it do work that it has put off, as a query does that fetches its rows to be pickled.

    A library's own pickling code is only trusted in a plain value: one with `__eq__` that is no collection or proxy.
    """
    bases = (base for base in kind.__mro__ if str(base.__module__).partition(".")[0] not in _EAGER_LIBRARIES)
    names = {name for base in bases for name in vars(base)}
    if "__class__" in names or (issubclass(kind, list | dict) and names & {"__iter__", "items"}):
        return True
    is_plain_value = "__eq__" in names and not names & {"__iter__", "__getattr__"}
    return bool(names & _PICKLING_HOOKS) and not (is_plain_value or issubclass(kind, Enum | tzinfo))


def _can_change(value: Any) -> bool:
    """A hashable object that compares by value is as good as its copy."""
    kind: Any = type(value)
    return kind.__hash__ in (None, object.__hash__)


def _cell(value: Any) -> Any:
    return (lambda: value).__closure__[0]  # type: ignore[index]


def _seeking(place: int) -> list[Node]:
    return [["seek", [place], {}]] if place else []


def _content(file: Any) -> tuple[str | bytes, int]:
    """With the position in it. A file on disk is read beside its own descriptor's position."""
    if type(file) in (io.StringIO, io.BytesIO):
        return file.getvalue(), file.tell()
    place = file.tell()
    data = os.pread(file.fileno(), MAX_LENGTH + 1, 0)
    if len(data) > MAX_LENGTH:
        raise TooLarge
    if type(file) is not io.TextIOWrapper:
        return data, place
    whole, before = (io.TextIOWrapper(io.BytesIO(part), file.encoding).read() for part in (data, data[:place]))
    return whole, len(before)


class _LibraryPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if is_own_class(value if issubclass(type(value), type) else type(value)) or (
            type(value) is FunctionType and not _name_of(value)
        ):
            raise Uncapturable
        if not issubclass(type(value), type) and _may_be_lazy(type(value)):
            raise Uncapturable
        return NotImplemented


class _LimitedFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_LENGTH:
            raise TooLarge
        return super().write(data)


def _pickled(value: Any) -> Node:
    _LibraryPickler(file := _LimitedFile(), 4).dump(value)
    return ["pickle", file.getvalue().decode("latin-1")]


def _is_importable(module: Any) -> bool:
    """A test's module may need its runner."""
    path = getattr(module, "__file__", None) or ""
    is_test = is_project_file(path) and belongs_to_tests(project_path(path))
    return isinstance(module, ModuleType) and module.__name__ != "__main__" and not is_test


def _name_of(value: Any) -> Node:
    kind: Any = type(value)
    if kind in (list, set, dict):
        return None
    if issubclass(kind, ModuleType):
        return ["name", value.__name__, ""]
    if issubclass(kind, Enum) and value.name in kind.__members__:
        owner = _name_of(kind)
        return owner and [*owner[:2], f"{owner[2]}.{value.name}"]
    if issubclass(kind, type) or (callable(value) and not (is_own_class(kind) or _may_be_lazy(kind))):
        with suppress(AttributeError, KeyError):
            found = module = sys.modules[getattr(value, "__objclass__", value).__module__]
            for name in value.__qualname__.split("."):
                found = getattr(found, name)
            if (found is value or (kind is MethodType and found == value)) and _is_importable(module):
                return ["name", module.__name__, value.__qualname__]
    if kind is object and id(value) not in _project_globals(len(sys.modules)):
        _project_globals.cache_clear()  # its module may have been half imported
    home, name = _project_globals(len(sys.modules)).get(id(value), (None, ""))
    return ["name", home.__name__, name] if home and vars(home).get(name) is value else None


@cache
def _project_globals(_module_count: int) -> dict[int, tuple[ModuleType, str]]:
    """Those that code may tell by their identity, such as sentinels, and that no call is likely to change."""
    _project_globals.cache_clear()
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return {
        id(value): (module, name)
        for module in modules
        if is_project_file(vars(module).get("__file__") or "") and _is_importable(module)
        for name, value in list(vars(module).items())
        if type(value) is object or callable(value) or (is_own_class(type(value)) and _is_marker(value))
    }


def _is_marker(value: Any) -> bool:
    """An object that holds only text, or an immutable value with attributes, as a home-made enum's member is."""
    attributes = stored_attributes(value).values()
    if issubclass(type(value), tuple | frozenset | str | int):
        return bool(attributes)
    return built_in_base(type(value)) is object and all(type(part) in (str, type(None)) for part in attributes)


def _used(tree: ast.AST, values: Mapping[str, Any]) -> dict[str, Any]:
    names = sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})
    return {name: values[name] for name in names if name in values}


_definitions: dict[CodeType, Any] = {}


def _function_source(function: FunctionType) -> tuple[str, dict[str, Any]]:
    if (code := function.__code__) not in _definitions:
        _definitions[code] = definition_in_source(function)
    if (definition := copy.deepcopy(_definitions[code])) is None:
        raise Uncapturable
    given, definition.decorator_list, definition.returns = definition.args, [], None
    for node in ast.walk(given):
        node.annotation = None  # type: ignore[attr-defined]
    defaults = {f"default_{index}": value for index, value in enumerate(function.__defaults__ or ())}
    given.defaults = [ast.Name(name) for name in defaults]
    for node in ast.walk(definition):
        if isinstance(node, ast.Nonlocal) and set(node.names) <= set(code.co_freevars):
            node.__class__ = ast.Global  # type: ignore[assignment]
    return ast.unparse(definition), outer_values(function, definition) | defaults


@cache
def _class_source(cls: type) -> tuple[str, dict[str, Any]]:
    values = {**vars(sys.modules[cls.__module__]), **{base.__name__: base for base in cls.__bases__}}
    definition: Any = ast.parse(dedent(inspect.getsource(cls))).body[0]
    for method in vars(cls).values():
        if type(method) is FunctionType:
            values |= outer_values(method, definition)
    return ast.unparse(definition), {
        name: value for name, value in _used(definition, values).items() if value is not cls
    }


@cache
def _generator_expression(code: CodeType) -> ast.GeneratorExp:
    """It draws from `items`."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
    [expression] = (node for node in nodes if isinstance(node, ast.GeneratorExp) and node.lineno == code.co_firstlineno)
    expression.generators[0].iter = ast.Name("items")
    return expression
