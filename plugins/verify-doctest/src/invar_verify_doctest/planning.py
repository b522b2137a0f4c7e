"""One task for each docstring with examples. Every guard imports this, so it imports no engine."""

import json
from collections.abc import Iterator

from invar_core import Job, JobEnd, JobResult, Location, Report, from_plain, to_plain
from invar_python import GuardRun, Note, Task, doctest_flags
from invar_verify_doctest.upkeep import Promises
from invar_verify_doctest.verdicts import EXAMPLE_NOTE, KIND, DoctestRequest, Example, Failure, reported

_RUNNER = "invar_verify_doctest.examples"
_GRACE_SECONDS = 2
_IMPORT_ALLOWANCE = 10


def plan(run: GuardRun) -> Iterator[Task]:
    project, settings = run.project, run.project.settings
    files = [file for file in project.selected if file.docstrings]
    flags = doctest_flags(project.context.root) if files else []
    promises = Promises(project.context.root, has_settings=bool(project.context.kernel.settings.file))
    for file in files:
        module = run.address_of(file)
        for docstring in file.docstrings:
            subject = f"{file.path}::{docstring.owner}" if docstring.owner else file.path
            request = DoctestRequest(
                module=module,
                subject=subject,
                line=docstring.line,
                flags=[*flags, *module.doctest_flags],
                upkeep=promises.of(file, docstring.owner),
                seconds=settings.timeout_doctest,
                kill_after=settings.timeout_doctest + _GRACE_SECONDS,
            )
            timeout = (settings.timeout_doctest + settings.timeout_import) * _IMPORT_ALLOWANCE
            job = Job(
                run=f"{_RUNNER}:run",
                payload=to_plain(request),
                timeout=timeout,
                group=file.path,
                preload=(_RUNNER, *module.preload),
            )
            yield Task(
                name=subject,
                key="",
                about=Location(file.path, docstring.line),
                kind=KIND,
                subjects=(subject,),
                job=job,
                recover=_blame_example,
            )


def _blame_example(result: JobResult) -> Report | None:
    """The worker died or hung. If an example was running, that example has failed."""
    note = Note.read(result.note)
    if result.end == JobEnd.RAISED or note.activity != EXAMPLE_NOTE:
        return None
    example, request = from_plain(json.loads(note.detail), Example), from_plain(result.job.payload, DoctestRequest)
    if result.end == JobEnd.TIMED_OUT:
        failure = Failure.out_of_time(example, request.seconds)
    else:
        advice = "Remove the os._exit or the crash that this example reaches."
        failure = Failure(example, result.error, "ended its process", advice)
    return reported(request, [failure])
