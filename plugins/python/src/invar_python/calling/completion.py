"""Running a call to its end, where the call alone gives only a coroutine, a generator or a context manager."""

import inspect
import re
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Literal

from invar_core import read_annotations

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


def block_for(function: Any) -> Block:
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


def to_its_end(call: str, *, is_async: bool, is_generator: bool, block: Block = "") -> str:
    """One expression, so that it can be pasted anywhere.

    >>> to_its_end("f(1)", is_async=False, is_generator=True)
    'list(f(1))'
    """
    if block:
        return entered_and_left(call, "__exit__" if block == "with" else "__aexit__", "None, None, None")
    if is_async and is_generator:
        return f"{RUN}(anext([item async for item in {call}] for _ in [0]))"
    return f"{RUN}({call})" if is_async else f"list({call})" if is_generator else call
