"""Model-written functions whose mutants never end, end the process, or reach for a file."""

import itertools
import os
import signal

from invar_runtime import post, pre


@pre(lambda n: 0 <= n <= 50)
@post(lambda result, n: result == sum(range(n + 1)))
def tight_loop(n: int) -> int:
    total = 0
    while n > 0:
        total += n
        n -= 1
    return total


@pre(lambda n: n == 3)
@post(lambda result: result == 3)
def tight_loop_in_c(n: int) -> int:
    return sum(itertools.repeat(n)) if n is None else n


@pre(lambda n: n == 3)
@post(lambda result: result == 3)
def tight_fatal(n: int) -> int:
    if n is None:
        signal.raise_signal(signal.SIGKILL)
    return n


@pre(lambda n: n == 3)
@post(lambda result: result == 3)
def tight_exit(n: int) -> int:
    if n is None:
        os._exit(n)
    return n


@pre(lambda n: n == 3)
@post(lambda result: result == 3)
def writes_if_mutated(n: int) -> int:
    if n is None:
        open("written.txt", "w").close()
    return n
