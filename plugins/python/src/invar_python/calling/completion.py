"""Running a call to its end, where the call alone gives only a coroutine, a generator or a context manager."""

import inspect
import re
from collections.abc import Iterable
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, Literal, Self

from attrs import frozen

from invar_core import read_annotations

MAX_ITEMS = 1000
_MAX_WRAPPERS = 200
RUN = "__import__('asyncio').run"
# Python leaves only a block that it has entered, so no check calls the one method without the other before it.
ENTERED_BY = {"__exit__": "__enter__", "__aexit__": "__aenter__"}
BLOCK_METHODS = (*ENTERED_BY, *ENTERED_BY.values())

Block = Literal["with", "async with", ""]

_DECORATORS: dict[Block, Any] = {"with": contextmanager, "async with": asynccontextmanager}
# Whatever it decorates, each returns a function with the same code.
_CODES = {block: decorator(print).__code__ for block, decorator in _DECORATORS.items()}
_MANAGER_ANNOTATION = re.compile(r"(?:<class ')?[\w.]*\b(?:Abstract)?(Async)?ContextManager(?:\[.*\]|'>)?$")


def layers_of(function: Any) -> list[Any]:
    """The function as given, then what each decorator wraps."""
    layers = [function]
    while len(layers) < _MAX_WRAPPERS and (inner := getattr(layers[-1], "__wrapped__", None)) is not None:
        layers.append(inner)
    return layers


def _block_for(function: Any) -> Block:
    """The statement that takes the result of a function, given with its decorators, if that is a context manager."""
    layers = layers_of(function)
    for block, code in _CODES.items():
        if any(getattr(layer, "__code__", None) is code for layer in layers):
            return block
    annotated = _MANAGER_ANNOTATION.match(str(read_annotations(layers[-1]).get("return")))
    if not annotated or inspect.iscoroutinefunction(layers[-1]):
        return ""
    return "async with" if annotated[1] else "with"


def entered_and_left(manager: str, method: str, arguments: str) -> str:
    """One expression that enters a block, and leaves it by `method`.

    >>> entered_and_left("Lock()", "__exit__", "None, None, None")
    '(lambda block: [block.__enter__(), block.__exit__(None, None, None)])(Lock())'
    """
    if method == "__exit__":
        return f"(lambda block: [block.__enter__(), block.__exit__({arguments})])({manager})"
    # Outside a function, only a generator expression can wait.
    return f"{RUN}(anext([await block.__aenter__(), await block.__aexit__({arguments})] for block in [{manager}]))"


@frozen(kw_only=True)
class Laziness:
    """What is left to do once a call has returned.

    A plain function `returns_iterator` when its work may wait until its result is consumed. An async one that
    `never_waits` needs no event loop, and a solver is many times faster without one to follow.
    """

    is_async: bool = False
    is_generator: bool = False
    block: Block = ""
    returns_iterator: bool = False
    never_waits: bool = False

    @classmethod
    def of(cls, function: Any, body: Any) -> Self:
        """`function` is given with its decorators, and `body` without."""
        block, is_stream = _block_for(function), inspect.isasyncgenfunction(body)
        return cls(
            is_async=is_stream or inspect.iscoroutinefunction(body) or block == "async with",
            is_generator=is_stream or inspect.isgeneratorfunction(body),
            block=block,
        )

    def source(self, call: str) -> str:
        """One expression that runs the call to its end, so that it can be pasted anywhere.

        >>> Laziness(is_generator=True).source("f(1)")
        'list(f(1))'
        """
        if self.block:
            return entered_and_left(call, "__exit__" if self.block == "with" else "__aexit__", "None, None, None")
        if self.is_async and self.is_generator:
            return f"{RUN}(anext([item async for item in {call}] for _ in [0]))"
        if self.is_async:
            return f"{RUN}({call})"
        return f"list({call})" if self.is_generator or self.returns_iterator else call


class Consumer:
    """Awaits, enters or drains results. It `has_yielded` once any of them has given a value.

    `items` are those of the latest iterator, and outlast an exception that ends it.

    Make one that `needs_loop` outside the sandbox, since an event loop opens sockets.
    """

    def __init__(self, names_in_code: set[str], *, needs_loop: bool) -> None:
        self.has_yielded = False
        self.items: list[Any] = []
        self._names_in_code = names_in_code
        if needs_loop:
            _ = self._loop

    def finish(self, result: Any, laziness: Laziness) -> Any:
        """What was awaited, what the block was entered with, or a list of the first items."""
        if laziness.is_async and (
            inspect.isawaitable(result) or hasattr(result, "__anext__") or hasattr(result, "__aenter__")
        ):
            values: list[Any] = []
            if laziness.never_waits:
                with suppress(StopIteration):
                    self._collect(result, values).send(None)
            else:
                self.run_async(self._collect(result, values))
            return values[0] if inspect.isawaitable(result) or hasattr(result, "__aenter__") else values
        if (laziness.is_generator or laziness.block) and hasattr(result, "__enter__"):
            with result as entered:
                self.has_yielded = True
            return entered
        if (laziness.is_generator or laziness.returns_iterator) and hasattr(result, "__next__"):
            return self.list_of(islice(result, MAX_ITEMS))
        self.has_yielded = True  # a decorator has consumed it
        return result

    def run_async(self, coroutine: Any) -> Any:
        """Stands in for `asyncio.run`, whose new loop would open sockets."""
        return self._loop.run_until_complete(coroutine)

    def list_of(self, items: Iterable[Any]) -> list[Any]:
        """Stands in for `list`. In a traceback, it shows that an iterator failed after its function had returned."""
        values = self.items = []
        for item in items:
            self.has_yielded = True
            values.append(item)
        return values

    async def _collect(self, result: Any, values: list[Any]) -> None:
        if inspect.isawaitable(result):
            values.append(await result)
        elif hasattr(result, "__aenter__"):
            async with result as entered:
                values.append(entered)
        else:
            self.items = values
            async for item in result:
                values.append(item)
                if len(values) == MAX_ITEMS:
                    break
        self.has_yielded |= bool(values)

    @cached_property
    def _loop(self) -> Any:
        from invar_python.calling.event_loop import new_event_loop  # asyncio is slow to import

        return new_event_loop(self._names_in_code)
