"""Running async agents from a plain call."""

import asyncio
import atexit
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, ContextVar, copy_context
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")

# A model client keeps connections that belong to one loop, so loops are used again, though never across a fork.
_idle: defaultdict[int, list[asyncio.Runner]] = defaultdict(list)
_hand_over: ContextVar[Callable[[Awaitable[Any]], Any] | None] = ContextVar("hand_over", default=None)


async def beside_this_loop(function: Callable[[], T]) -> T:
    """Call a blocking function in a thread. What it passes to `wait_for` runs on this loop."""
    loop, outcome, handed = asyncio.get_running_loop(), Future[T](), list[Future[Any]]()

    async def here(awaitable: Awaitable[Any]) -> Any:
        _hand_over.set(None)  # code on the loop cannot wait for the loop
        return await awaitable

    def hand_over(awaitable: Awaitable[Any]) -> Any:
        handed.append(asyncio.run_coroutine_threadsafe(here(awaitable), loop))
        if waiting.cancelled():
            handed[-1].cancel()
        return handed[-1].result()

    def work() -> None:
        _hand_over.set(hand_over)
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    outcome.set_running_or_notify_cancel()
    waiting = asyncio.wrap_future(outcome)
    # A daemon, since a run that timed out may wait for a loop that never runs again.
    Thread(target=copy_context().run, args=(work,), daemon=True).start()
    try:
        return await waiting
    finally:
        for future in handed:
            future.cancel()


def wait_for(awaitable: Awaitable[T]) -> T:
    """The result of an awaitable, whether or not this thread is already running a loop."""
    if hand_over := _hand_over.get():
        result: T = hand_over(awaitable)
        return result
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
