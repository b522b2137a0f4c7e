"""A run watcher for tests that collect failures and never call `verify()`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from invar_agents.observation import Observation
from invar_core import Check, Context, Issue, Outcome, Report, Severity


def prepare(_context: Context) -> bool:
    return True


@contextmanager
def watch(_data: object, observation: Observation) -> Iterator[Callable[[], Report]]:
    def verdict() -> Report:
        records = [record for expectation in observation.expectations for record in expectation.unverified]
        issues = (
            Issue(
                record.category or "assertion_failed", Severity.BLOCK, record.name, f"{record.message} (never verified)"
            )
            for record in records
            if record.passed is False
        )
        gaps = (
            Check(record.name, "agent", Outcome.UNCHECKED, detail=record.message)
            for record in records
            if record.passed is None
        )
        return Report(checks=tuple(gaps), issues=tuple(issues), files_checked=1)

    yield verdict
