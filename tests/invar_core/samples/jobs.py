"""Jobs that behave and misbehave, and a command that runs one for ever."""

import os
import signal
import subprocess
import time
from pathlib import Path

from attrs import frozen

from invar_core import Context, Effect, Job, Operation, Report, hookimpl
from invar_core.workers import leave_note


def echo(payload):
    print("noise")
    return [payload, os.getpid(), str(Path.cwd())]


def spin(_):
    while True:
        pass


def stall(_):
    leave_note("step two", seconds=0.1)
    time.sleep(60)


def leave(_):
    os._exit(0)


def kill_itself(_):
    os.kill(os.getpid(), signal.SIGKILL)


def hoard(_):
    return len([bytearray(2**27) for _ in range(40)])


def give_a_set(_):
    return {1}


def fork(payload):
    if child := os.fork():
        os.waitpid(child, 0)
    return payload


def start_a_child(stay):
    """A daemon: in a session of its own, with no environment, and its parent gone."""
    detached = {"env": {}, "start_new_session": True}
    daemon = int(subprocess.check_output("sleep 60 >/dev/null & echo $!", shell=True, **detached))
    if stay:
        Path(f"{os.getpid()}-{os.getppid()}-{daemon}.pids").touch()
        sum(range(10**12))  # C code, which no signal handler or thread can interrupt
    return daemon


@frozen
class Nothing:
    pass


def hang(request: Nothing, context: Context) -> Report:
    with context.executor(2) as executor:
        for _ in range(2):
            executor.submit(Job(run=f"{__file__}:start_a_child", payload=True))
        list(executor.results())
    return Report()


@hookimpl
def invar_operations():
    yield Operation(name="hang", summary="", run=hang, effect=Effect.EXECUTE)
