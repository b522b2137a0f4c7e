"""The jobs that wait for a worker, by group."""

from collections import OrderedDict, deque
from collections.abc import Container, Iterator

from invar_core.workers.jobs import Job


class Backlog:
    """`group in backlog` says whether a worker that is warm for that group has more to do."""

    def __init__(self) -> None:
        # A plain dict finds its first key ever more slowly as keys are removed from the front.
        self._groups: OrderedDict[str, deque[Job]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._groups)

    def __contains__(self, group: str) -> bool:
        return group in self._groups

    def add(self, job: Job) -> None:
        self._groups.setdefault(job.group or f"\0{id(job)}", deque()).append(job)

    def take(self, group: str) -> Job:
        job = self._groups[group].popleft()
        if not self._groups[group]:
            del self._groups[group]
        return job

    def take_for_new_worker(self, served: Container[str]) -> Job:
        """A second worker joins a group only when no other group waits, since it must repeat that group's set-up."""
        return self.take(next((group for group in self._groups if group not in served), next(iter(self._groups))))

    def drain(self) -> Iterator[Job]:
        while self._groups:
            yield self.take(next(iter(self._groups)))
