"""Running async agents from a plain call."""

import asyncio
import atexit
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from typing import TypeVar

T = TypeVar("T")

# A model client keeps connections that belong to one loop, so loops are used again, though never across a fork.
_idle: defaultdict[int, list[asyncio.Runner]] = defaultdict(list)


def wait_for(awaitable: Awaitable[T]) -> T:
    """The result of an awaitable, whether or not this thread is already running a loop."""
    return outside_any_loop(lambda: _run(awaitable, copy_context()))


def outside_any_loop(function: Callable[[], T]) -> T:
    """Call a function here, or in another thread if this one is running a loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, function).result()
    return function()


def _run(awaitable: Awaitable[T], context: Context) -> T:
    async def main() -> T:
        return await awaitable

    idle = _idle[os.getpid()]
    try:
        runner = idle.pop()
    except IndexError:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    try:
        return runner.run(main(), context=context)
    except BaseException:
        runner.run(_cancel_the_rest())  # or they would go on during the next run
        raise
    finally:
        idle.append(runner)


async def _cancel_the_rest() -> None:
    rest = asyncio.all_tasks() - {asyncio.current_task()}
    for task in rest:
        task.cancel()
    await asyncio.gather(*rest, return_exceptions=True)


@atexit.register
def _close_loops() -> None:
    for runner in _idle.pop(os.getpid(), ()):
        runner.get_loop().close()
