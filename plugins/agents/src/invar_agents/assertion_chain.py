"""How a chain of assertions records its verdicts, and when it raises them."""

import warnings
from collections.abc import Callable, Iterable
from typing import Self, TypeAlias

from invar_agents import observation
from invar_agents.assertion_records import AssertionRecord, BehaviorAssertionError, NotChecked
from invar_agents.matching import shown
from invar_agents.result import AgentResult, ToolCall
from invar_agents.values import as_text

Assertion: TypeAlias = Callable[[AgentResult], bool | AssertionRecord | Iterable[AssertionRecord]]

_NO_REPLY = "the agent gave no reply, only an error"
_NO_CONTENT = "the recording has no {}. Have the instrumentation capture content."
_NO_TRACE = (
    "no tool calls were recorded. Run the agent through an adapter that sees its calls. "
    'A plain Python agent that made none says so with {"final_output": reply, "tool_calls": []}.'
)


class Chain:
    unverified: tuple[AssertionRecord, ...] = ()
    """What did not pass, and has not been raised."""

    def __init__(
        self, result: AgentResult, *, collect: bool = False, tool_failed: Callable[[ToolCall], object] | None = None
    ) -> None:
        if not isinstance(result, AgentResult):
            advice = "Await it first." if hasattr(result, "__await__") else "Run the agent through an adapter."
            raise TypeError(f"expect() takes an AgentResult, not {type(result).__name__}. {advice}")
        self.result = result
        self.records: list[AssertionRecord] = []
        self._collect = collect
        self._tool_failed = tool_failed
        self._is_observed = observation.expectation_started(self)

    def __del__(self) -> None:
        # In an agent test, the run's observation has the records. Elsewhere nothing would speak of them.
        if self.unverified and not self._is_observed:
            warnings.warn(f"verify() was never called, and hid this: {self.unverified[0].message}", stacklevel=1)

    def verify(self) -> AgentResult:
        """The result, if every assertion held. A failure outranks an assertion that could not be evaluated."""
        __tracebackhide__ = True
        self.unverified = ()
        if failed := [record for record in self.records if record.passed is False]:
            raise BehaviorAssertionError(failed, self.result)
        if unchecked := [record for record in self.records if record.passed is None]:
            raise NotChecked(unchecked, self.result)
        return self.result

    def satisfies(self, assertion: Assertion) -> Self:
        """Apply an assertion of your own: a function of the result that gives a bool, a record or several records."""
        name = getattr(assertion, "__name__", "satisfies").replace("<lambda>", "satisfies")
        found = assertion(self.result)
        if isinstance(found, bool):
            return self._compared(name, found, "assertion_failed", "True", str(found))
        records = list(found) if isinstance(found, Iterable) else [found]
        if not all(isinstance(record, AssertionRecord) for record in records):
            raise TypeError(f"{name} must return a bool or AssertionRecords, not {shown(found)}.")
        return self._add(*records) if records else self._unchecked(name, "it gave no record.")

    def _add(self, *records: AssertionRecord) -> Self:
        __tracebackhide__ = True
        for record in records:
            self.records.append(record)
            observation.assertion_made(record)
            if not record.passed:
                self.unverified += (record,)
        if not self._collect and not all(record.passed for record in records):
            self.verify()
        return self

    def _compared(self, name: str, passed: bool, category: str, expected: str, actual: str) -> Self:
        __tracebackhide__ = True
        message = f"expected {expected}; got {actual}"
        return self._add(AssertionRecord(name, passed, message, None if passed else category))

    def _unchecked(self, name: str, reason: str) -> Self:
        __tracebackhide__ = True
        if self._never_answered():  # The error is the cause, whatever else is missing.
            reason = f"{_NO_REPLY}: {shown(self.result.errors[0])}"
        return self._add(AssertionRecord(name, None, f"not checked: {reason}"))

    def _traced(
        self, name: str, passed: bool, category: str, expected: str, actual: str, *, by_arguments: bool = False
    ) -> Self:
        __tracebackhide__ = True
        if not self._has_trace():
            return self._unchecked(name, _NO_TRACE)
        if by_arguments and not self.result.has_arguments:
            return self._unchecked(name, _NO_CONTENT.format("arguments"))
        return self._compared(name, passed, category, expected, actual)

    def _without_reply(self, name: str) -> Self:
        __tracebackhide__ = True
        return self._unchecked(name, _NO_CONTENT.format("reply"))

    def _lacks_reply(self) -> bool:
        return not self.result.has_reply or self._never_answered()

    def _has_trace(self) -> bool:
        return self.result.has_trace or bool(self.result.tool_calls)

    def _never_answered(self) -> bool:
        """As when an endpoint is down. An empty reply then says nothing of what the agent would say."""
        return bool(self.result.errors) and not self._reply().strip() and not self._has_trace()

    def _reply(self) -> str:
        return as_text(self.result.final_output)
