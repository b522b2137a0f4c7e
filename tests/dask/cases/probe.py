"""A local plugin. `invar probe JOBS` runs these jobs on the chosen executor, and notes their results as JSON."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from attrs import frozen

from invar_core import Effect, Job, Operation, Report, hookimpl, parameter, reference_to
from invar_core.workers import leave_note


def look(payload):
    files = sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())
    is_a_copy = str(Path.cwd()).upper() != payload["shouted"]
    return {"files": files, "is_a_copy": is_a_copy, "cwd": str(Path.cwd()), "variables": dict(os.environ)}


def process(payload):
    return os.getpid()


def hang(payload):
    leave_note("hanging", seconds=payload)
    time.sleep(600)


def die(payload):
    leave_note("dying")
    os._exit(7)


def fail(payload):
    raise ValueError("no good")


def linger(payload):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path(payload).write_text(f"{os.getpid()} {child.pid}\n")
    time.sleep(600)


def kill_worker(payload):
    """`payload` has the ids of the test's own workers."""
    import psutil

    (worker,) = (each.pid for each in psutil.Process().parents() if each.pid in payload)
    os.kill(worker, signal.SIGKILL)
    time.sleep(600)


@frozen
class Request:
    jobs: str = parameter("As JSON.", positional=True)


def probe(request: Request, context) -> Report:
    jobs = [Job(**each | {"run": reference_to(globals()[each["run"]])}) for each in json.loads(request.jobs)]
    with context.executor() as executor:
        for job in jobs:
            executor.submit(job)
        results = sorted(executor.results(), key=lambda result: jobs.index(result.job))
    return Report(notes=tuple(json.dumps([each.end, each.value, each.error, each.note]) for each in results))


@hookimpl
def invar_operations():
    yield Operation(name="probe", summary="Runs jobs.", run=probe, effect=Effect.EXECUTE)
