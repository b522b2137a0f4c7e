"""Jobs and their results. Both are plain data, so forked, spawned and remote workers are interchangeable."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, Protocol

from attrs import frozen


@frozen(kw_only=True, eq=False)
class Job:
    """A call of the function at the address `run` with the JSON data `payload`. It returns JSON data.

    A worker only ever runs jobs of one `group`, so state that one leaves reaches no other group; a job with no group
    gets a new worker. `preload` names modules that are worth importing once, before workers start. Never list users'
    modules there.

    The rest matters where jobs run on a copy of the project. One that `stays_here` needs more of this machine than the
    project's files, such as git's history. The files in `carries`, as paths from the root, go with the job and come
    back as it left them. If it `leaves_data` in a database of the project, which would be lost, it ends as RAISED.
    """

    run: str
    payload: Any = None
    timeout: float = 600.0
    group: str = ""
    preload: tuple[str, ...] = ()
    stays_here: bool = False
    carries: tuple[str, ...] = ()
    leaves_data: bool = False


class JobEnd(StrEnum):
    DONE = "done"
    RAISED = "raised"
    TIMED_OUT = "timed_out"
    DIED = "died"


@frozen(kw_only=True)
class JobResult:
    """`error` says why there is no `value`. `note` is the last thing that the job gave to `leave_note`.

    If the job ran on a copy of the project, `files_given` has the `digest` of each file in that copy, by its path from
    the root. A result that `is_foreign` comes from an environment unlike this one, so it must not be cached.
    """

    job: Job
    end: JobEnd
    value: Any = None
    error: str = ""
    note: str = ""
    seconds: float = 0.0
    files_given: Mapping[str, str] | None = None
    is_foreign: bool = False


class Executor(Protocol):
    def submit(self, job: Job) -> None:
        """Queue a job. Allowed while iterating over `results`."""

    def results(self) -> Iterator[JobResult]:
        """One result for each job, as they finish, until none is left."""

    def close(self) -> None:
        """End every worker and all that it started."""
