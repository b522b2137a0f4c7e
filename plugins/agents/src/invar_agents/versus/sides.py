"""The two sides of a comparison, each with workers of its own."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import define, evolve, field

from invar_agents.masking import TraceMasker
from invar_core import Executor, Job, JobEnd, JobResult, UsageError

NAMES = "AB"
_PERFORM = "invar_agents.versus.environment:perform"
_MAX_SHOWN = 40


def variables_in(assignments: Sequence[str], flag: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (equals and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) or "\0" in value:
            advice = f"Name the environment variable that your agent reads, as in {flag} MODEL=gpt-4o-mini."
            raise UsageError(f"{flag} takes NAME=VALUE.", advice)
        if variables.setdefault(name, value) != value:
            raise UsageError(f"{flag} gives {name} two values.", "Give one to --a and the other to --b.")
    return variables


def label_of(variables: dict[str, str]) -> str:
    shown = {name: " ".join(value.split()) for name, value in TraceMasker().data(variables).items()}
    parts = (f"{name}={value[:_MAX_SHOWN]}{'…' * (len(value) > _MAX_SHOWN)}" for name, value in shown.items())
    return " ".join(parts) or "as it is"


@define
class Sides:
    """An executor that runs each job under one side's variables, in the order given and `at_once` at a time.

    A job belongs to the side in `side_of`, or else to `usual`. The pool must have room for that many workers of each
    side, or it would import the agent anew at every switch. `read` has the names that each job read.
    """

    variables: tuple[dict[str, str], dict[str, str]]
    _pool: Executor
    _at_once: int
    usual: int = 0
    side_of: dict[Job, int] = field(factory=dict)
    read: dict[Job, list[str]] = field(factory=dict)
    _waiting: deque[Job] = field(factory=deque)
    _under_way: dict[Job, Job] = field(factory=dict)

    def submit(self, job: Job) -> None:
        self._waiting.append(job)
        self._start()

    def results(self) -> Iterator[JobResult]:
        for result in self._pool.results():
            job = self._under_way.pop(result.job)
            self._start()
            if result.end == JobEnd.DONE:
                self.read[job] = result.value["read"]
            yield evolve(result, job=job, value=result.value and result.value["value"])

    def close(self) -> None:
        self._pool.close()

    def _start(self) -> None:
        while self._waiting and len(self._under_way) < self._at_once:
            side = self.side_of.get(job := self._waiting.popleft(), self.usual)
            payload: dict[str, Any] = {"variables": self.variables[side], "run": job.run, "payload": job.payload}
            wrapped = evolve(job, run=_PERFORM, payload=payload, group=f"{job.group} {NAMES[side]}")
            self._under_way[wrapped] = job
            self._pool.submit(wrapped)
