"""A progress bar on stderr, for long work in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from invar_core.reporters.lines import printable

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_display() -> Iterator[Callable[[int, int, str], None]]:
    next_draw = time.monotonic() + _QUIET_SECONDS
    is_terminal = sys.stderr.isatty()
    bar: Any = None

    def show(done: int, total: int, label: str) -> None:
        nonlocal bar, next_draw
        if is_terminal and time.monotonic() >= next_draw:
            next_draw = time.monotonic() + _REDRAW_SECONDS
            bar = bar or stack.enter_context(_new_bar())
            bar.update(bar.task_ids[0], completed=done, total=total, description=printable(label), refresh=True)

    with ExitStack() as stack:
        yield show


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False))
    # No refresh thread: workers are forked from this process.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    bar.add_task("")
    return bar
