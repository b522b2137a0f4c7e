"""One task for each docstring with examples. Every guard imports this, so it imports no engine."""

import json
from collections.abc import Iterator

from invar_core import Job, JobEnd, JobResult, Report
from invar_python import GuardRun, Task, doctest_flags
from invar_verify_doctest.verdicts import EXAMPLE_NOTE, KIND, Failure, violated

_RUNNER = "invar_verify_doctest.examples"
_GRACE_SECONDS = 2
_IMPORT_ALLOWANCE = 10


def plan(run: GuardRun) -> Iterator[Task]:
    project, settings = run.project, run.project.settings
    files = [file for file in project.selected if file.docstrings]
    flags = doctest_flags(project.context.root) if files else []
    for file in files:
        key = project.closure_digest(file)
        for docstring in file.docstrings:
            subject = f"{file.path}::{docstring.owner}" if docstring.owner else file.path
            payload = {
                "address": run.module_address(file),
                "subject": subject,
                "line": docstring.line,
                "flags": flags,
                "seconds": settings.timeout_doctest,
                "kill_after": settings.timeout_doctest + _GRACE_SECONDS,
            }
            timeout = (settings.timeout_doctest + settings.timeout_import) * _IMPORT_ALLOWANCE
            job = Job(run=f"{_RUNNER}:run", payload=payload, timeout=timeout, group=file.path, preload=(_RUNNER,))
            yield Task(name=subject, key=key, kind=KIND, subjects=(subject,), job=job, recover=_blame_example)


def _blame_example(result: JobResult) -> Report | None:
    """The worker died or hung. If an example was running, that example has failed."""
    if result.end == JobEnd.RAISED or not result.note.startswith(EXAMPLE_NOTE):
        return None
    line, example, expected = json.loads(result.note.removeprefix(EXAMPLE_NOTE))
    payload = result.job.payload
    if result.end == JobEnd.TIMED_OUT:
        failure = Failure.out_of_time(line, example, expected, payload["seconds"])
    else:
        advice = "Remove the os._exit or the crash that this example reaches."
        failure = Failure(line, example, expected, result.error, "ended its process", advice)
    return violated(payload["subject"], payload["address"]["path"], [failure])
