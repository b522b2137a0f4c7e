"""How a chain of assertions records its verdicts, and when it raises them."""

import warnings
from collections.abc import Callable, Iterable
from typing import Self, TypeAlias

from attrs import evolve

from invar_agents import observation
from invar_agents.assertion_records import AssertionRecord, BehaviorAssertionError, NotChecked
from invar_agents.evidence import EVERY_PART, why_cut_short, why_partial
from invar_agents.matching import shown
from invar_agents.result import AgentResult, Part, ToolCall, Turn
from invar_agents.turns import one_turn
from invar_agents.values import as_text

Assertion: TypeAlias = Callable[[AgentResult], bool | AssertionRecord | Iterable[AssertionRecord]]

_NO_CONTENT = "the recording has no {}. Have the instrumentation capture content."
_NO_TRACE = (
    "no tool calls were recorded. Run the agent through an adapter that sees its calls. "
    'A plain Python agent that made none says so with {"final_output": reply, "tool_calls": []}.'
)


class Chain:
    unverified: tuple[AssertionRecord, ...] = ()
    """What did not pass, and has not been raised."""

    def __init__(
        self,
        result: AgentResult,
        *,
        collect: bool = False,
        tool_failed: Callable[[ToolCall], object] | None = None,
        turn: int | None = None,
    ) -> None:
        if not isinstance(result, AgentResult):
            advice = "Await it first." if hasattr(result, "__await__") else "Run the agent through an adapter."
            raise TypeError(f"expect() takes an AgentResult, not {type(result).__name__}. {advice}")
        self._whole, self._turn = result, turn
        self.result = result if turn is None else one_turn(result, turn)
        self._own_calls = len(self.result.tool_calls)
        self.records: list[AssertionRecord] = []
        self._collect = collect
        self._tool_failed = tool_failed
        self._is_observed = observation.expectation_started(self, result)

    def __del__(self) -> None:
        # In an agent test, the run's observation has the records. Elsewhere nothing would speak of them.
        if self.unverified and not self._is_observed:
            hidden = NotChecked(self.unverified[0], self._whole)  # its text is masked
            warnings.warn(f"verify() was never called, and hid this: {hidden}", stacklevel=1)

    def verify(self) -> AgentResult:
        """The result, if every assertion held. A failure outranks an assertion that could not be evaluated."""
        __tracebackhide__ = True
        self.unverified = ()
        if failed := [record for record in self.records if record.passed is False]:
            raise BehaviorAssertionError(failed, self._whole)
        if unchecked := [record for record in self.records if record.passed is None]:
            raise NotChecked(unchecked, self._whole)
        return self._whole

    def satisfies(self, assertion: Assertion) -> Self:
        """Apply an assertion of your own: a function of the result that gives a bool, a record or several records."""
        name = getattr(assertion, "__name__", "satisfies").replace("<lambda>", "satisfies")
        found = assertion(self.result)
        if isinstance(found, bool):
            found = compared(name, found, "assertion_failed", "True", str(found))
        records = list(found) if isinstance(found, Iterable) else [found]
        if not all(isinstance(record, AssertionRecord) for record in records):
            raise TypeError(f"{name} must return a bool or AssertionRecords, not {shown(found)}.")
        if not records:
            return self._unchecked(name, "it gave no record.")
        return self._add(*(weigh_custom(record, self.result) for record in records))

    def _add(self, *records: AssertionRecord) -> Self:
        __tracebackhide__ = True
        records = tuple(map(self._placed, records))
        if self._turn is not None:
            # A tool that is forbidden in one turn is not forbidden in the run.
            records = tuple(evolve(one, message=f"in turn {self._turn}, {one.message}", forbids="") for one in records)
        for record in records:
            self.records.append(record)
            observation.assertion_made(record)
            if not record.passed:
                self.unverified += (record,)
            if record.warning and not self._is_observed:
                warnings.warn(record.warning, stacklevel=4)
        if not self._collect and not all(record.passed for record in records):
            self.verify()
        return self

    def _placed(self, record: AssertionRecord) -> AssertionRecord:
        """With its indexes counted in the whole result, and not in one turn or from the start of the history."""
        if not (record.calls or record.replies):
            return record
        turns, number = self._whole.turns, self._turn or 0
        start = turns[number - (number > 0)] if 0 < abs(number) <= len(turns) else Turn("")
        shift = start.calls_before + self._own_calls - len(self.result.tool_calls)
        calls = tuple(at + shift for at in record.calls if at + shift >= 0)
        return evolve(record, calls=calls, replies=tuple(at + start.replies_before for at in record.replies))

    def _indexes(self, calls: Iterable[ToolCall]) -> list[int]:
        wanted = set(map(id, calls))
        return [at for at, call in enumerate(self.result.tool_calls) if id(call) in wanted]

    def _judged(self, record: AssertionRecord, *, seen: bool, parts: Iterable[Part], tools: Iterable[str] = ()) -> Self:
        """Add a verdict, as far as the result bears it out.

        One that is `seen` rests on what the result shows, and stands. Any other rests on what `parts` of it lack, and
        needs them to be whole. `tools` are the names that the rule mentions.
        """
        __tracebackhide__ = True
        doubt = "" if seen else why_partial(self.result, parts) or (why_cut_short(self.result) if record.passed else "")
        if doubt:
            return self._unchecked(record.name, doubt)
        for tool in dict.fromkeys(tools):
            remark, is_mistaken = _remark_on_name(tool, self.result)
            if remark and not record.passed:
                record = evolve(record, message=f"{record.message}; {remark}")
            elif is_mistaken:
                return self._unchecked(record.name, remark)
            elif remark:
                record = evolve(record, warning=f"{record.name}: {remark}")
        return self._add(record)

    def _unchecked(self, name: str, reason: str) -> Self:
        __tracebackhide__ = True
        # An error is the cause, whatever else is missing.
        cause = why_partial(self.result, ()) or why_cut_short(self.result) or reason
        return self._add(AssertionRecord(name, None, f"not checked: {cause}"))

    def _traced(
        self, record: AssertionRecord, *, seen: bool, tools: Iterable[str] = (), by_arguments: bool = False
    ) -> Self:
        __tracebackhide__ = True
        if not self._has_trace():
            return self._unchecked(record.name, why_partial(self.result, ["calls"]) or _NO_TRACE)
        if by_arguments and self.result.why_incomplete("arguments"):
            return self._unchecked(record.name, why_partial(self.result, ["arguments"]))
        if by_arguments and not self.result.has_arguments:
            return self._unchecked(record.name, _NO_CONTENT.format("arguments"))
        tools = list(tools)
        bare = (call.name for call in self.result.tool_calls if not call.has_arguments)
        if by_arguments and (name := next((name for name in bare if name in tools or not tools), "")):
            return self._unchecked(record.name, f"a call of {name} was recorded without its arguments. Report them.")
        return self._judged(record, seen=seen, parts=["calls"], tools=tools)

    def _without_reply(self, name: str) -> Self:
        __tracebackhide__ = True
        return self._unchecked(name, why_partial(self.result, ["replies"]) or _NO_CONTENT.format("reply"))

    def _has_trace(self) -> bool:
        return self.result.has_trace or bool(self.result.tool_calls)

    def _reply(self) -> str:
        return as_text(self.result.final_output)


def compared(
    name: str,
    passed: bool,
    category: str,
    expected: str,
    actual: str,
    *,
    calls: Iterable[int] = (),
    replies: Iterable[int] = (),
) -> AssertionRecord:
    """`calls` and `replies` are those to blame if it did not pass."""
    record = AssertionRecord(name, passed, f"expected {expected}; got {actual}")
    return record if passed else evolve(record, category=category, calls=tuple(calls), replies=tuple(replies))


def weigh_custom(record: AssertionRecord, result: AgentResult) -> AssertionRecord:
    """A user's rule may rest on anything, so its pass needs a whole result. A rate limit excuses its failure too."""
    doubt = why_partial(result, EVERY_PART if record.passed else ())
    return AssertionRecord(record.name, None, f"not checked: {doubt}") if doubt else record


def _remark_on_name(tool: str, result: AgentResult) -> tuple[str, bool]:
    """What to say of a tool that the agent does not seem to have, and whether the rule probably means another."""
    known = dict.fromkeys([*(result.available_tools or ()), *(call.name for call in result.tool_calls)])
    if tool in known:
        return "", False
    from invar_agents.tool_names import respellings, similar_names

    if result.available_tools is None:
        # It may have both tools, so a mere likeness shows nothing.
        if meant := respellings(tool, known):
            advice = "Correct the name, or if the agent has both, list them in the result's available_tools."
            return f"the agent called {meant[0]!r}, and is not known to have {tool!r}. {advice}", True
        return "", False
    if meant := similar_names(tool, known):
        return f"the agent has no tool {tool!r}. Did you mean {' or '.join(map(repr, meant[:3]))}?", True
    return f"the agent has no tool {tool!r}. It has {shown(list(known))}.", False
