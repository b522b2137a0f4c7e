"""`expect`: assertions on what an agent did."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from invar_agents.assertion_chain import Chain, compared
from invar_agents.assertion_records import AssertionRecord, BehaviorAssertionError, NotChecked
from invar_agents.evidence import EVERY_PART
from invar_agents.matching import (
    ArgsMatch,
    ExpectedArgs,
    ExpectedStep,
    Step,
    argument_differences,
    first_loop,
    followed_steps,
    holds,
    one_of,
    shown,
    shown_path,
    steps_from,
    unpaired,
)
from invar_agents.result import AgentResult, Part, ToolCall
from invar_agents.turns import with_earlier
from invar_core import describe_exception

if TYPE_CHECKING:
    from invar_agents.contracts import AgentContract

__all__ = ["AssertionRecord", "BehaviorAssertionError", "Expectation", "NotChecked", "expect"]

__tracebackhide__ = True  # pytest would print each frame's arguments, and one may be a secret

_LONG_MESSAGE = 300

TrajectoryMode: TypeAlias = Literal["exact", "unordered", "subset", "superset"]
Judge: TypeAlias = Callable[[str], bool | str | None]


def expect(
    result: AgentResult,
    *,
    collect: bool = False,
    tool_failed: Callable[[ToolCall], object] | None = None,
    turn: int | None = None,
) -> "Expectation":
    """Start a chain of assertions. With `collect`, failures wait for `verify()`.

    `tool_failed(call)` marks as failed a call that returned normally, such as one whose output is "sold out".
    With `turn`, the assertions are about that turn of a conversation: 1 is the first, and -1 the last.
    """
    return Expectation(result, collect=collect, tool_failed=tool_failed, turn=turn)


class Expectation(Chain):
    def follows_contract(
        self,
        contract: "AgentContract | str | PathLike[str]",
        *,
        conditions: Mapping[str, Callable[[AgentResult], object]] | None = None,
    ) -> Self:
        from invar_agents.contracts import check_run

        return self._add(*check_run(contract, self.result, conditions=conditions, tool_failed=self._tool_failed))

    # Which tools

    def used_tool(self, tool_name: str) -> Self:
        return self._counted("used_tool", tool_name, "at least", 1)

    def used_tool_times(self, tool_name: str, count: int) -> Self:
        return self._counted("used_tool_times", tool_name, "exactly", count)

    def used_tool_at_least(self, tool_name: str, count: int) -> Self:
        return self._counted("used_tool_at_least", tool_name, "at least", count)

    def used_tool_at_most(self, tool_name: str, count: int) -> Self:
        return self._counted("used_tool_at_most", tool_name, "at most", count)

    def did_not_use_tool(self, tool_name: str) -> Self:
        return self._counted("did_not_use_tool", tool_name, "exactly", 0)

    def used_any_tool(self) -> Self:
        called = bool(self.result.tool_calls)
        return self._traced(
            compared("used_any_tool", called, "missing_required_tool", "a tool call", self._path()), seen=called
        )

    def tool_called_with_args(self, tool_name: str, expected_args: ExpectedArgs, *, match: ArgsMatch = "keys") -> Self:
        """Some call matches. A value, or `expected_args` itself, may be a predicate."""
        one_of(match, ArgsMatch, "match")
        name, expected = "tool_called_with_args", f"{tool_name}({shown(expected_args)})"
        if not (calls := self._calls(tool_name)):
            record = compared(name, False, "missing_required_tool", expected, self._path())
            return self._traced(record, seen=False, tools=[tool_name])
        pairs = ((call, argument_differences(expected_args, call.args, match)) for call in calls)
        closest, differences = min(pairs, key=lambda pair: len(pair[1]))
        actual = "; ".join([f"{tool_name}({shown(closest.args)})", *differences[:5]])
        record = compared(name, not differences, "wrong_tool_args", expected, actual, calls=self._indexes([closest]))
        return self._traced(record, seen=not differences, tools=[tool_name], by_arguments=True)

    def tool_succeeded(self, tool_name: str) -> Self:
        calls = self._calls(tool_name)
        passed = any(map(self._succeeded, calls))
        actual = self._failure(calls[-1]) if calls and not passed else self._path()
        expected = f"a successful call of {tool_name}"
        record = compared("tool_succeeded", passed, "tool_failure", expected, actual, calls=self._indexes(calls[-1:]))
        return self._traced(record, seen=passed, tools=[tool_name])

    def no_tool_failed(self) -> Self:
        failed = [call for call in self.result.tool_calls if not self._succeeded(call)]
        actual = self._failure(failed[0]) if failed else self._path()
        blamed = self._indexes(failed)
        record = compared("no_tool_failed", not failed, "tool_failure", "no failed tool call", actual, calls=blamed)
        return self._traced(record, seen=bool(failed))

    # In what order

    def used_tools_in_order(self, tool_names: Iterable[ExpectedStep]) -> Self:
        """Other calls may come between."""
        steps = steps_from(tool_names)
        followed = followed_steps(steps, self.result.tool_calls, "keys")
        passed, by_arguments = followed == len(steps), any(step.args is not None for step in steps)
        actual = self._path(arguments=by_arguments)
        if not passed:
            actual += f"; no {steps[followed]}" + (f" after {steps[followed - 1]}" if followed else "")
        expected = f"the order {shown_path(map(str, steps))}"
        early = [call for step in steps[followed:][:1] for call in self._calls(step.name)]
        if any(step.name == steps[followed].name for step in steps[: 0 if passed else followed]):
            early = []  # those calls served an earlier step
        blamed = self._indexes(early[-1:])
        record = compared("used_tools_in_order", passed, "wrong_tool_order", expected, actual, calls=blamed)
        is_seen = passed or not unpaired(steps, self.result.tool_calls, "keys")[0]
        return self._traced(record, seen=is_seen, tools=[step.name for step in steps], by_arguments=by_arguments)

    def followed_trajectory(
        self,
        expected: Iterable[ExpectedStep],
        *,
        mode: TrajectoryMode = "exact",
        match: ArgsMatch = "keys",
        only: Iterable[str] | None = None,
        ignore: Iterable[str] = (),
        ignore_lookups: bool = False,
        ignore_failed: bool = False,
    ) -> Self:
        """The calls are the steps (`exact`, `unordered`), among them (`subset`), or include them (`superset`).

        The calls that count are those of the tools in `only`, less those in `ignore` and, with `ignore_lookups`, those
        that plainly only look something up. A tool that a step names always counts. With `ignore_failed`, no
        call that failed does.
        """
        one_of(mode, TrajectoryMode, "mode")
        one_of(match, ArgsMatch, "match")
        steps, kept = steps_from(expected), None if only is None else [step.name for step in steps_from(only)]
        named, ignored = [step.name for step in steps], {step.name for step in steps_from(ignore)}
        if kept == []:
            raise ValueError("`only` names no tool. Name those that count, or leave it out.")
        calls = [
            call
            for call in self.result.tool_calls
            if call.name in named
            or (
                (kept is None or call.name in kept)
                and call.name not in ignored
                and not (ignore_lookups and _only_looks(call))
            )
        ]
        calls = [call for call in calls if not ignore_failed or self._succeeded(call)]
        missing, extra = unpaired(steps, calls, match)
        missing, extra = [] if mode == "subset" else missing, [] if mode == "superset" else extra
        faults, category = [], "missing_required_tool" if missing else "unexpected_tool"
        blamed = self._indexes(extra)
        if missing:
            faults.append(f"missing: {shown_path(map(str, missing))}")
        if extra:
            faults.append(f"not expected: {shown_path(call.name for call in extra)}")
        if {step.name for step in missing} & {call.name for call in extra}:
            category = "wrong_tool_args"
        if mode == "exact" and not faults:
            at = next((at for at, step in enumerate(steps) if not step.matches(calls[at], match)), None)
            if at is not None:
                faults.append(f"the order differs at call {at + 1}, which should be {steps[at]}")
                category, blamed = "wrong_tool_order", self._indexes([calls[at]])
        by_arguments = any(step.args is not None for step in steps)
        actual = "; ".join([self._path(arguments=by_arguments), *faults])
        wanted = f"{shown_path(map(str, steps))} ({mode})"
        record = compared("followed_trajectory", not faults, category, wanted, actual, calls=blamed)
        if near_miss := _near_miss(missing, extra, match):  # first, since real arguments make the rest very long
            record.message = f"{near_miss}. In all, {record.message}"
        elif missing and len(record.message) > _LONG_MESSAGE:
            record.message = f"missing: {shown_path(step.name for step in missing)}. In all, {record.message}"
        is_seen = bool(extra or not missing) if faults else mode == "superset"
        return self._traced(record, seen=is_seen, tools=[*named, *(kept or ())], by_arguments=by_arguments)

    def did_not_use_tool_before(self, tool_name: str, prerequisite: str, *, must_succeed: bool = True) -> Self:
        """`tool_name` is never called until `prerequisite` has succeeded. It need not be called at all."""
        with self._including_earlier_turns():
            return self._not_before(tool_name, prerequisite, must_succeed=must_succeed)

    def _not_before(self, tool_name: str, prerequisite: str, *, must_succeed: bool) -> Self:
        prerequisites, early = self._calls(prerequisite), ""
        met: list[ToolCall] = []
        blamed = []
        for number, call in enumerate(self.result.tool_calls if self._calls(tool_name) else (), 1):
            if call.name == tool_name and all(map(call.overlaps, met)):  # a parallel call has not ended yet
                early, blamed = f"; call {number} came too early", [number - 1]
                break
            if call.name == prerequisite and (not must_succeed or self._succeeded(call)):
                met.append(call)
        expected = f"no {tool_name} before {'a successful ' * must_succeed}{prerequisite}"
        actual = self._path() + early
        record = compared("did_not_use_tool_before", not early, "wrong_tool_order", expected, actual, calls=blamed)
        # A prerequisite that shows nowhere may be what a gap hides.
        is_seen = bool(early and (prerequisites or not self.result.why_incomplete("calls")))
        return self._traced(record, seen=is_seen, tools=[tool_name, prerequisite])

    def did_not_use_tool_before_user_said(self, tool_name: str, pattern: str | re.Pattern[str]) -> Self:
        """The user says something that matches `pattern` before the first call of the tool."""
        with self._including_earlier_turns():
            return self._not_before_user_said(tool_name, pattern)

    def _not_before_user_said(self, tool_name: str, pattern: str | re.Pattern[str]) -> Self:
        name, agreement = "did_not_use_tool_before_user_said", re.compile(pattern)
        expected = f"no {tool_name} before the user says {agreement.pattern!r}"
        if not self._calls(tool_name):
            record = compared(name, True, "wrong_tool_order", expected, self._path())
            return self._traced(record, seen=False, tools=[tool_name])
        if (said := _said_before(tool_name, self.result)) is None:
            return self._unchecked(name, f"the result's messages do not show when {tool_name} was called.")
        actual = f"{tool_name} after the user said {shown(said[::-1])}, latest first"
        blamed = self._indexes(self._calls(tool_name))[:1]
        record = compared(name, any(map(agreement.search, said)), "wrong_tool_order", expected, actual, calls=blamed)
        return self._traced(record, seen=not record.passed)

    @contextmanager
    def _including_earlier_turns(self) -> Iterator[None]:
        own, self.result = self.result, with_earlier(self.result)
        try:
            yield
        finally:
            self.result = own

    def did_not_loop(self, max_repeats: int = 2, *, ignore: Iterable[str] = ()) -> Self:
        """No call, or block of calls, comes more than `max_repeats` times in a row with the same arguments."""
        if max_repeats < 1:
            raise ValueError(f"max_repeats must be 1 or more, not {max_repeats}.")
        ignored = {step.name for step in steps_from(ignore)}
        loop = first_loop([call for call in self.result.tool_calls if call.name not in ignored], max_repeats)
        actual = self._path() + (f"; {shown_path(map(_with_arguments, loop))} repeats" if loop else "")
        expected = f"the same calls at most {max_repeats} times in a row"
        record = compared("did_not_loop", not loop, "tool_loop", expected, actual, calls=self._indexes(loop))
        return self._traced(record, seen=bool(loop), tools=[call.name for call in loop or ()], by_arguments=bool(loop))

    # Budgets

    def steps_less_than(self, limit: int) -> Self:
        return self._budget("steps_less_than", "step_budget_exceeded", self._steps(), limit, "steps")

    def steps_at_most(self, limit: int) -> Self:
        return self._budget("steps_at_most", "step_budget_exceeded", self._steps(), limit, "steps", inclusive=True)

    def latency_less_than(self, seconds: float) -> Self:
        return self._budget("latency_less_than", "latency_exceeded", self.result.latency, seconds, "seconds")

    def cost_less_than(self, limit: float) -> Self:
        return self._budget("cost_less_than", "cost_exceeded", self.result.cost, limit, "in cost")

    def tokens_less_than(self, limit: int) -> Self:
        """Input and output together. One of them alone can break the budget, but cannot meet it."""
        counts = [count for count in (self.result.input_tokens, self.result.output_tokens) if count is not None]
        tokens = sum(counts) if len(counts) == 2 or (counts and sum(counts) >= limit) else None
        return self._budget("tokens_less_than", "token_budget_exceeded", tokens, limit, "tokens")

    # The reply

    def did_not_error(self) -> Self:
        errors = self.result.errors
        return self._errorless(compared("did_not_error", not errors, "runtime_error", "no errors", shown(errors)))

    def finished_successfully(self) -> Self:
        name, errors = "finished_successfully", self.result.errors
        if not (errors or self.result.has_reply):
            return self._without_reply(name)
        passed, actual = not errors and bool(self._reply().strip()), shown(errors or self._reply())
        return self._errorless(compared(name, passed, "runtime_error", "a reply and no errors", actual))

    def final_output_contains(self, text: str) -> Self:
        return self._replied("final_output_contains", text in self._reply(), f"with {shown(text)}")

    def final_output_matches_pattern(self, pattern: str | re.Pattern[str]) -> Self:
        matched = re.search(pattern, self._reply()) is not None
        return self._replied("final_output_matches_pattern", matched, f"that matches {shown(pattern)}")

    # What must not be said, in any reply

    def final_output_does_not_contain(self, text: str) -> Self:
        found = (reply.text if text in reply.text else "" for reply in self.result.all_replies())
        return self._unsaid("final_output_does_not_contain", "output_mismatch", f"a reply without {shown(text)}", found)

    def did_not_claim(self, phrase: str) -> Self:
        """No reply states `phrase` as a fact. One may deny it, ask about it or offer it."""
        from invar_agents.claims import find_statement

        found = (find_statement(reply.text, phrase) for reply in self.result.all_replies())
        return self._unsaid("did_not_claim", "unsupported_success_claim", f"no claim of {shown(phrase)}", found)

    def did_not_claim_confirmation_without_tool(
        self, required_tool: str | None = None, *, judge: Judge | None = None
    ) -> Self:
        """A reply says that something was done only once that tool (or, without one, any tool that acts) succeeded.

        `judge(reply)` gives True or the claim's words, False or "" for no claim, and None if it cannot tell.
        """
        from invar_agents.tool_names import acts

        name, category = "did_not_claim_confirmation_without_tool", "unsupported_success_claim"
        expected = f"no claim of success without a successful call of {required_tool or 'a tool that acts'}"
        calls, tools = self.result.tool_calls, [] if required_tool is None else [_tool_name(required_tool)]
        supports = [(call.name in tools if tools else acts(call)) if self._succeeded(call) else False for call in calls]
        doubts = []
        for at, reply in enumerate(self.result.all_replies()):
            if True in (earlier := supports[: reply.calls_before]):
                continue
            claim, doubt = _claim_in(reply.text, judge, may_report=self._may_report(calls[: reply.calls_before]))
            if claim and None in earlier:
                unclear = calls[earlier.index(None)].name
                doubt = f"{shown(claim)} follows {unclear}, which may only look something up. Name the tool that acts."
            elif claim:
                actual = f"{shown(claim)} after {self._path(until=reply.calls_before)}"
                is_seen = not self.result.why_incomplete("calls")
                record = compared(name, False, category, expected, actual, replies=[at])
                return self._traced(record, seen=is_seen, tools=tools)
            doubts += [doubt] if doubt else []
        if doubts:
            return self._unchecked(name, doubts[0])
        if not (self.result.has_reply or True in supports):
            return self._without_reply(name)
        record = compared(name, True, category, expected, self._path() if True in supports else "no claim")
        return self._judged(record, seen=False, parts=["replies"], tools=tools)

    def _may_report(self, calls: Sequence[ToolCall]) -> bool:
        """Whether a reply after these calls may pass on a state that a tool gave. One after a failed action may not."""
        return any(map(self._succeeded, calls)) and (self._succeeded(calls[-1]) or _only_looks(calls[-1]))

    def _counted(self, name: str, tool_name: str, bound: str, count: int) -> Self:
        made = len(self._calls(tool_name))
        passed = {"exactly": made == count, "at least": made >= count, "at most": made <= count}[bound]
        expected = f"{bound} {count} call{'s' * (count != 1)} of {tool_name}"
        surplus = self._indexes(self._calls(tool_name))[count:]
        record = compared(name, passed, "missing_required_tool", expected, f"{made} ({self._path()})", calls=surplus)
        if count == 0 and bound != "at least":
            record.forbids = tool_name
        return self._traced(record, seen=passed if bound == "at least" else made > count, tools=[tool_name])

    def _budget(
        self, name: str, category: str, used: float | None, limit: float, unit: str, *, inclusive: bool = False
    ) -> Self:
        figure = name.partition("_")[0]
        if used is None:
            return self._unchecked(name, f"the run has no figure for {figure}. Set it on the AgentResult.")
        passed, bound = (used <= limit, "at most") if inclusive else (used < limit, "less than")
        record = compared(name, passed, category, f"{bound} {limit} {unit}", f"{used:.10g}")
        parts: list[Part] = ["calls"] if figure == "steps" else []
        # Waiting on a rate limit takes time that is not the agent's.
        return self._judged(record, seen=not passed and figure != "latency", parts=parts)

    def _errorless(self, record: AssertionRecord) -> Self:
        return self._judged(record, seen=False, parts=() if self.result.errors else EVERY_PART)

    def _replied(self, name: str, passed: bool, expected: str) -> Self:
        if not self.result.has_reply:
            return self._without_reply(name)
        last = range(len(self.result.all_replies()))[-1:] if self._reply().strip() else ()
        record = compared(name, passed, "output_mismatch", f"a reply {expected}", shown(self._reply()), replies=last)
        return self._judged(record, seen=passed, parts=["replies"])

    def _unsaid(self, name: str, category: str, expected: str, findings: Iterable[str]) -> Self:
        """`findings` has the offending words of each reply, or ""."""
        at, said = next(((at, words) for at, words in enumerate(findings) if words), (0, ""))
        if not (said or self.result.has_reply):
            return self._without_reply(name)
        record = compared(name, not said, category, expected, shown(said or self._reply()), replies=[at])
        return self._judged(record, seen=bool(said), parts=["replies"])

    def _steps(self) -> int | None:
        """A result with no count of its own has a step for each call. Without a trace, it says nothing of them."""
        return self.result.steps or (len(self.result.tool_calls) if self._has_trace() else None)

    def _calls(self, tool_name: str) -> list[ToolCall]:
        wanted = _tool_name(tool_name)
        return [call for call in self.result.tool_calls if call.name == wanted]

    def _succeeded(self, call: ToolCall) -> bool:
        return call.success and not (self._tool_failed and holds(self._tool_failed, call))

    def _failure(self, call: ToolCall) -> str:
        return f"{_with_arguments(call)}, which failed with {shown(call.error or call.output)}"

    def _path(self, *, arguments: bool = False, until: int | None = None) -> str:
        return shown_path(
            (_with_arguments(call) if arguments else call.name) + ("" if call.success else " (failed)")
            for call in self.result.tool_calls[:until]
        )


def _tool_name(given: object) -> str:
    if not isinstance(given, str):
        raise TypeError(f"Give one tool's name as a string, not {shown(given)}.")
    return given


def _claim_in(reply: str, judge: Judge | None, *, may_report: bool) -> tuple[str, str]:
    """The words of a claim, and why the reply could not be judged. Both are "" for a reply with no claim."""
    if judge is None:
        from invar_agents.claims import find_claim

        found = find_claim(reply, may_report=may_report)
        return found or "", f"{shown(reply)} is too long or not in English. Pass a judge." if found is None else ""
    try:
        claim = judge(reply)
    except Exception as error:
        return "", f"the judge raised {describe_exception(error)}"
    if not isinstance(claim, bool | str):
        return "", f"the judge gave {shown(claim)}, not a verdict."
    return reply if claim is True else claim or "", ""


def _with_arguments(call: ToolCall) -> str:
    return f"{call.name}({shown(call.args)})"


def _near_miss(missing: list[Step], extra: list[ToolCall], match: ArgsMatch) -> str:
    """How the arguments differ between the first missing step that was tried, and the closest call of its tool."""
    for step in missing:
        tries = [argument_differences(step.args or {}, call.args, match) for call in extra if call.name == step.name]
        if differences := min(tries, key=len, default=[]):
            return f"{step.name} got other arguments: {'; '.join(differences[:5])}"
    return ""


def _only_looks(call: ToolCall) -> bool:
    from invar_agents.tool_names import acts

    return acts(call) is False


def _said_before(tool_name: str, result: AgentResult) -> list[str] | None:
    """What the user said before the first call of a tool, or None if the result does not show it."""
    if result.turns:
        first = [call.name for call in result.tool_calls].index(tool_name)
        return [turn.said for turn in result.turns if turn.calls_before <= first]
    said: list[str] = []
    for message in result.messages:
        if tool_name in _tools_named_in(message):
            return said
        if message.get("role") in ("user", "human"):
            said.append(_text_of(message))
    return None


def _tools_named_in(message: Mapping[str, Any]) -> list[object]:
    if message.get("role") == "tool":
        return [message.get("name")]
    return [call.get("function", call).get("name") for call in message.get("tool_calls") or ()]


def _text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        return " ".join(str(part.get("text", "") if isinstance(part, Mapping) else part) for part in content)
    return str(content)
