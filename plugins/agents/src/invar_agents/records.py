"""What is kept of one run."""

import math
from typing import Any, Literal, Self

import attrs
from attrs import frozen

from invar_agents.hookspecs import Mode
from invar_agents.spending.spent import Spent
from invar_core import Issue, Report, from_plain, to_plain

_SPENDING = ("spent", "spent_on_checks")


@frozen
class Problem:
    """A reason why a run failed."""

    message: str
    category: str


@frozen(kw_only=True)
class Run:
    """Plain data, with secrets masked.

    `result` is the `AgentResult` as JSON data, or the calls that finished before an exception, or None. `gaps` says
    what could not be checked. `issues` come from the watchers. `line` is where the test's file raised.
    `spent` covers every agent that the test ran, and `spent_on_checks` its judges and simulated users.
    """

    outcome: Literal["passed", "failed", "unchecked"]
    result: dict[str, Any] | None = None
    assertions: tuple[dict[str, Any], ...] = ()
    problems: tuple[Problem, ...] = ()
    gaps: tuple[str, ...] = ()
    issues: tuple[Issue, ...] = ()
    line: int | None = None
    seconds: float = 0.0
    spent: Spent | None = None
    spent_on_checks: Spent | None = None
    mode: Mode = "live"

    @property
    def error(self) -> str | None:
        """Why the run did not pass."""
        return "\n".join([*(problem.message for problem in self.problems), *self.gaps]) or None

    @property
    def prompt(self) -> str:
        return str((self.result or {}).get("input"))

    @property
    def calls(self) -> list[dict[str, Any]]:
        calls = (self.result or {}).get("tool_calls")
        return [call if isinstance(call, dict) else {"name": call} for call in calls] if isinstance(calls, list) else []

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(str(call.get("name")) for call in self.calls)

    def forbidden_tools(self, *, passed: bool) -> set[str]:
        """The tools of the run's `did_not_use_tool` rules that held, or that did not."""
        return {record["forbids"] for record in self.assertions if record.get("forbids") and record["passed"] is passed}

    @property
    def is_partial(self) -> bool:
        """Whether `result` holds only the calls that finished before an exception."""
        return (self.result or {}).get("metadata") == {"partial": True}

    @property
    def has_trace(self) -> bool:
        return self.result is not None and bool(self.calls or self.result.get("has_trace", True))

    def figure(self, name: str) -> float | None:
        """A number of the result, such as its cost, if it was measured."""
        value = None if self.is_partial else (self.result or {}).get(name)
        if name == "steps" and value == 0:  # as the budgets count them
            return len(self.calls) if self.has_trace else None
        try:
            number = float(str(value))  # a Decimal is stored as text
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False) | {
            "problems": [attrs.asdict(problem) for problem in self.problems],
            "issues": Report(issues=self.issues).to_dict()["issues"],
            **{name: to_plain(getattr(self, name)) for name in _SPENDING},
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(
            outcome=data["outcome"],
            result=data["result"],
            assertions=tuple(data["assertions"]),
            problems=tuple(Problem(**problem) for problem in data["problems"]),
            gaps=tuple(data["gaps"]),
            issues=Report.from_dict(Report().to_dict() | {"issues": data["issues"]}).issues if data["issues"] else (),
            line=data["line"],
            seconds=data["seconds"],
            mode=data.get("mode", "live"),
            **{name: from_plain(data[name], Spent) for name in _SPENDING if data.get(name)},
        )
