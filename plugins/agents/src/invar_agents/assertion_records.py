"""What an assertion found, and the exceptions that carry it."""

from collections.abc import Sequence
from typing import Any

import attrs
from attrs import define, field

from invar_agents.masking import TraceMasker
from invar_agents.result import AgentResult


@define
class AssertionRecord:
    """`passed` is None when the assertion could not be evaluated. Only a failure has a `category`.

    `forbids` names a tool that no run may call. `warning` is shown even though the assertion passed.
    `calls` and `replies` say what broke it, as indexes into the result's `tool_calls` and `all_replies()`.
    """

    name: str
    passed: bool | None
    message: str
    category: str | None = None
    forbids: str = field(default="", kw_only=True)
    warning: str = field(default="", kw_only=True)
    calls: Sequence[int] = field(default=(), kw_only=True, eq=False)
    replies: Sequence[int] = field(default=(), kw_only=True, eq=False)

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, filter=lambda attribute, value: bool(value) or not attribute.kw_only)


class _RecordsError(Exception):
    def __init__(self, records: AssertionRecord | Sequence[AssertionRecord], result: AgentResult) -> None:
        self.records = [records] if isinstance(records, AssertionRecord) else list(records)
        self.record = self.records[0]
        self.result = result
        super().__init__(self.records, result)

    def __str__(self) -> str:
        masker = TraceMasker()
        masker.data(self.result)  # to learn the secrets that the run names
        return "\n".join(f"{record.name}: {masker.text(record.message)}" for record in self.records)


class BehaviorAssertionError(_RecordsError, AssertionError):
    """The agent did not behave as expected. `records` are the failures, and `record` is the first."""


class NotChecked(_RecordsError):
    """An assertion could not be evaluated. This is no AssertionError: the run neither passed nor failed."""
