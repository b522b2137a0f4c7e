"""Finding a function in its module, calling it as its callers do, and writing such a call as source."""

import inspect
import re
from collections.abc import Mapping
from dis import opmap
from functools import cached_property, partial
from types import MethodType, ModuleType
from typing import Any, Literal

from attrs import evolve, frozen

from invar_core import read_annotations
from invar_python.calling.aliasing import Aliased
from invar_python.calling.completion import ENTERED_BY, Consumer, Laziness, entered_and_left
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Recipe, Record

Style = Literal["function", "method", "classmethod", "getter", "setter", "deleter", "constructor"]

NAME_IT = "Give it a name of its own at the top level of its module or class"
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
_LAZY_ANNOTATION = re.compile(r"[\w.]*\b(Iterator|Iterable|Generator)\[.*\]$")


class NotCallable(Exception):
    """The function cannot be called with generated inputs. The text says why, and what to do."""


class Skipped(NotCallable):
    """The user chose that the function gets no generated inputs, or it has no body."""


@frozen(kw_only=True)
class Hints:
    """Predicates that a higher layer knows. They only guide what inputs are made: nothing here judges them.

    Each of the `examples` makes one call of the function.
    """

    on_arguments: tuple[Any, ...] = ()
    on_results: tuple[Any, ...] = ()
    examples: tuple[Any, ...] = ()


@frozen(kw_only=True)
class Callee:
    """`outer` is the function with all its decorators. `attribute` is its name in its `owner`, or in its module."""

    module: ModuleType
    name: str
    owner: type | None
    attribute: str
    outer: Any
    style: Style

    @property
    def body(self) -> Any:
        return inspect.unwrap(self.outer)

    @property
    def hints(self) -> Hints:
        return Hints()

    @property
    def laziness(self) -> Laziness:
        laziness = Laziness.of(self.outer, self.body)
        if laziness.is_async or laziness.is_generator or self.style == "constructor":
            return laziness
        annotation = str(read_annotations(self.body).get("return"))
        return evolve(laziness, returns_iterator=bool(_LAZY_ANNOTATION.match(annotation)))

    @property
    def leaves_a_block(self) -> bool:
        """Whether it is an `__exit__`, which is only called on an object that was entered."""
        return self.attribute in ENTERED_BY and hasattr(self.owner, ENTERED_BY[self.attribute])

    def marker(self, name: str) -> Any:
        return next((getattr(holder, name) for holder in (self.outer, self.body) if hasattr(holder, name)), None)

    def call_source(self, shape: Record, recipe: Recipe, *, drains_iterator: bool = False) -> str:
        """An expression that makes the call in the function's own module."""
        renderer = Renderer(vars(self.module))
        if isinstance(shape, Aliased):
            return shape.source(recipe, renderer, partial(self.call_source, drains_iterator=drains_iterator))
        owner = renderer.name(self.owner) if self.owner else ""
        if self.style == "constructor":
            return f"{owner}({renderer.arguments(shape.fields, recipe)})"
        if self.style == "function" or not shape.fields:
            call = f"{owner}.{self.attribute}({renderer.arguments(shape.fields, recipe)})".removeprefix(".")
        else:
            receiver = renderer.source(shape.fields[0].shape, recipe[0])
            rest = renderer.arguments(shape.fields[1:], recipe[1:])
            if self.leaves_a_block:
                return entered_and_left(receiver, self.attribute, rest)
            call = {
                "getter": f"{receiver}.{self.attribute}",
                "setter": f"setattr({receiver}, {self.attribute!r}, {rest})",
                "deleter": f"delattr({receiver}, {self.attribute!r})",
            }.get(self.style, f"{receiver}.{self.attribute}({rest})")
        return (self.laziness if drains_iterator else evolve(self.laziness, returns_iterator=False)).source(call)


class Caller:
    """Calls one function to its end. `names_in_code` are those that it uses, however indirectly.

    Say that its `wrapper_may_wait` if the decorator right above an async body can wait where the body does not.
    """

    def __init__(self, callee: Callee, names_in_code: set[str], *, wrapper_may_wait: bool = True) -> None:
        laziness = callee.laziness
        never_waits = laziness.is_async and not (wrapper_may_wait or laziness.block) and _never_waits(callee)
        self.laziness = evolve(laziness, never_waits=never_waits)
        self.consumer = Consumer(names_in_code, needs_loop=laziness.is_async)
        self.start: Any = _entry_of(callee)

    def call(self, positional: list[Any], keywords: dict[str, Any]) -> Any:
        return self.consumer.finish(self.start(*positional, **keywords), self.laziness)


def find_callee(module: ModuleType, name: str) -> Callee:
    """`name` is qualified, as in "Cart.total" or "Cart.total.setter". Raises `NotCallable`."""
    parts = name.split(".")
    accessor = parts.pop() if len(parts) > 2 and parts[-1] in ("setter", "deleter") else ""
    holder = _at(module, parts[:-1])
    owner = holder if isinstance(holder, type) else None
    attribute = mangled(parts[-1], owner)
    found = inspect.getattr_static(holder, attribute, None)
    if found is None:
        raise NotCallable(f"the imported module does not have it. {NAME_IT}")
    outer, style = _unwrapped(found, accessor, owner, attribute)
    return Callee(module=module, name=name, owner=owner, attribute=attribute, outer=outer, style=style)


def find_class(module: ModuleType, name: str) -> type:
    """Raises `NotCallable`."""
    found = _at(module, name.split("."))
    if not isinstance(found, type):
        raise NotCallable("the imported module has no class of that name. Give it a name of its own at the top level")
    return found


def mangled(name: str, owner: type | None) -> str:
    """A private name as Python stores it."""
    is_private = name.startswith("__") and not name.endswith("__")
    return f"_{owner.__name__.lstrip('_')}{name}" if owner and is_private else name


def _at(holder: Any, names: list[str]) -> Any:
    for name in names:
        holder = inspect.getattr_static(holder, name, None)
    return holder


def _unwrapped(found: Any, accessor: str, owner: type | None, attribute: str) -> tuple[Any, Style]:
    if isinstance(found, property):
        accessors: Mapping[str, tuple[Any, Style]] = {
            "setter": (found.fset, "setter"),
            "deleter": (found.fdel, "deleter"),
        }
        return accessors.get(accessor, (found.fget, "getter"))
    if isinstance(found, cached_property):
        return found.func, "getter"
    function = found.__func__ if isinstance(found, staticmethod | classmethod | MethodType) else found
    if owner and attribute in _CONSTRUCTORS:
        return function, "constructor"
    if isinstance(found, classmethod):
        return function, "classmethod"
    return function, "method" if owner and not isinstance(found, staticmethod) else "function"


def _entry_of(callee: Callee) -> Any:
    """What callers call. Some libraries add their wrappers only as a method is looked up on the object."""
    if callee.style == "constructor":
        return callee.owner
    if callee.leaves_a_block:
        return _leave if callee.attribute == "__exit__" else _leave_async
    is_intercepted = inspect.isfunction(getattr(callee.owner, "__getattribute__", None))
    is_unbound = not inspect.isfunction(inspect.getattr_static(callee.owner, callee.attribute, None))
    if callee.style == "method" and (is_intercepted or is_unbound):
        return lambda receiver, /, *rest, **keywords: getattr(receiver, callee.attribute)(*rest, **keywords)
    return callee.outer


def _leave(manager: Any, /, *exception: Any, **named: Any) -> Any:
    manager.__enter__()
    return manager.__exit__(*exception, **named)


async def _leave_async(manager: Any, /, *exception: Any, **named: Any) -> Any:
    await manager.__aenter__()
    return await manager.__aexit__(*exception, **named)


def _never_waits(callee: Callee) -> bool:
    code = callee.body.__code__
    if callee.attribute in ENTERED_BY or getattr(callee.outer, "__wrapped__", None) is not callee.body:
        return False
    return opmap["SEND"] not in code.co_code[::2] and not {"asyncio", "get_running_loop"} & set(code.co_names)
