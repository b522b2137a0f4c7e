"""Running async agents from a plain call."""

import asyncio
import atexit
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")
_SECONDS_TO_STOP = 5.0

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
    if isinstance(loop := _running_loop(), asyncio.BaseEventLoop):
        return _turn_until_done(loop, awaitable)
    return outside_any_loop(lambda: _run(awaitable, copy_context()))


def outside_any_loop(function: Callable[[], T]) -> T:
    """Call a function here, or in another thread if this one is running a loop."""
    if (loop := _running_loop()) is None:
        return function()
    if isinstance(loop, asyncio.BaseEventLoop):
        return _turn_until_done(loop, beside_this_loop(function))
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, function).result()


def would_block_loop() -> bool:
    """Whether a plain call would stop this thread's loop. Only asyncio's own loops can be turned from inside."""
    return not isinstance(_running_loop(), asyncio.BaseEventLoop | None)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _turn_until_done(loop: Any, awaitable: Awaitable[T]) -> T:
    """Run the loop from within one of its own tasks.

    An MCP server or a client that the caller connected answers only through this loop, so to block it would hang the
    agent. asyncio has no public way to do this. The calling task is set aside meanwhile, since only one may be current.
    """
    caller, queued = asyncio.current_task(), len(loop._ready)
    cancellations = caller.cancelling() if caller else 0
    task = asyncio.ensure_future(awaitable, loop=loop)
    if caller:
        asyncio.tasks._leave_task(loop, caller)
    try:
        while not task.done():
            loop._run_once()
            if caller and caller.cancelling() > cancellations:  # as by `asyncio.timeout` or Ctrl-C
                cancellations = caller.cancelling()
                task.cancel()
        return task.result()
    finally:
        task.cancel()
        for _ in range(queued - len(loop._ready)):  # the interrupted turn has counted its callbacks
            loop.call_soon(int).cancel()
        if caller:
            asyncio.tasks._enter_task(loop, caller)


@contextmanager
def borrowed_runner() -> Iterator[asyncio.Runner]:
    """Tests, agent factories and adapters all take their loop from here, so what one connects works in the others."""
    idle = _idle[os.getpid()]
    try:
        runner = idle.pop()
    except IndexError:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    try:
        yield runner
    finally:
        idle.append(runner)


def _run(awaitable: Awaitable[T], context: Context) -> T:
    async def main() -> T:
        return await awaitable

    with borrowed_runner() as runner:
        earlier = asyncio.all_tasks(runner.get_loop())
        try:
            return runner.run(main(), context=context)
        except BaseException:
            runner.run(_cancel_all_but(earlier))  # or they would go on during the next run
            raise


async def _cancel_all_but(kept: set[asyncio.Task[Any]]) -> None:
    rest = asyncio.all_tasks() - kept - {asyncio.current_task()}
    for task in rest:
        task.cancel()
    if rest:
        await asyncio.wait([asyncio.gather(*rest, return_exceptions=True)], timeout=_SECONDS_TO_STOP)


@atexit.register
def _close_loops() -> None:
    for runner in _idle.pop(os.getpid(), ()):
        runner.run(_cancel_all_but(set()))  # so that the servers which they started are stopped
        runner.get_loop().close()
