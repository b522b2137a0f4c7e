"""What an assertion found, and the exceptions that carry it."""

from collections.abc import Sequence
from typing import Any

import attrs
from attrs import define

from invar_agents.result import AgentResult


@define
class AssertionRecord:
    """`passed` is None when the assertion could not be evaluated. Only a failure has a `category`."""

    name: str
    passed: bool | None
    message: str
    category: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self)


class _RecordsError(Exception):
    def __init__(self, records: AssertionRecord | Sequence[AssertionRecord], result: AgentResult) -> None:
        self.records = [records] if isinstance(records, AssertionRecord) else list(records)
        self.record = self.records[0]
        self.result = result
        super().__init__(self.records, result)

    def __str__(self) -> str:
        return "\n".join(f"{record.name}: {record.message}" for record in self.records)


class BehaviorAssertionError(_RecordsError, AssertionError):
    """The agent did not behave as expected. `records` are the failures, and `record` is the first."""


class NotChecked(_RecordsError):
    """An assertion could not be evaluated. This is no AssertionError: the run neither passed nor failed."""
