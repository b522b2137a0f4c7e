"""The two sides of a comparison, each with workers of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import define, evolve, field

from invar_agents.masking import TraceMasker
from invar_core import Executor, Job, JobEnd, JobResult, UsageError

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
class Side:
    """An executor whose jobs run under `variables`. `read` has the names that were read, by the job that read them."""

    name: str
    variables: dict[str, str]
    _executor: Executor
    read: dict[Job, set[str]] = field(factory=lambda: defaultdict(set))
    _originals: dict[Job, Job] = field(factory=dict)

    def submit(self, job: Job) -> None:
        payload: dict[str, Any] = {"variables": self.variables, "run": job.run, "payload": job.payload}
        self._originals[wrapped := evolve(job, run="invar_agents.versus.environment:perform", payload=payload)] = job
        self._executor.submit(wrapped)

    def results(self) -> Iterator[JobResult]:
        for result in self._executor.results():
            job = self._originals.pop(result.job)
            if result.end == JobEnd.DONE:
                self.read[job].update(result.value["read"])
            yield evolve(result, job=job, value=result.value and result.value["value"])

    def close(self) -> None:
        self._executor.close()
