"""A regression test from a recorded run. Recorded text enters its source only through `repr`."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from attrs import evolve, field, frozen

from invar_agents.assertions import Expectation
from invar_agents.failures import looks_failed
from invar_agents.masking import TraceMasker
from invar_agents.observation import observing
from invar_agents.result import AgentResult, ToolCall
from invar_agents.tool_names import acts
from invar_agents.turns import with_earlier
from invar_agents.values import as_text

MAX_INJECTIONS = 15  # Python allows 20 blocks in one another
_LABEL = re.compile(r"(?:\w+: )?(?:in turn (-?\d+): )?(\w+\(.*\))", re.DOTALL)


@frozen
class Assertion:
    """A call of an `Expectation` method."""

    method: str
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = field(factory=dict)
    turn: int | None = None

    def fails_on(self, result: AgentResult) -> bool:
        with observing():
            expectation = Expectation(result, collect=True, turn=self.turn)
            getattr(expectation, self.method)(*self.arguments, **self.options)
        return any(record.passed is False for record in expectation.records)


@frozen
class Failure:
    """The calls of a tool, by their numbers, that are to fail as `call` did. With no numbers, all of them."""

    call: ToolCall
    numbers: tuple[int, ...]

    def rules_out(self, assertion: Assertion) -> bool:
        """Whether no agent could pass the assertion while this failure is injected."""
        needs_success = assertion.method == "tool_succeeded" and assertion.arguments == (self.call.name,)
        return assertion.method == "no_tool_failed" or (needs_success and not self.numbers)


def assertion_in(label: str) -> Assertion | None:
    """The assertion that a report names, if its arguments are plain values.

    >>> assertion_in("in turn 2: used_tool('pay')")
    Assertion(method='used_tool', arguments=('pay',), options={}, turn=2)
    >>> assertion_in("used_tool(name)")
    """
    with suppress(SyntaxError, ValueError):
        found = _LABEL.fullmatch(label)
        call = found and ast.parse(found[2], mode="eval").body
        if found and isinstance(call, ast.Call) and hasattr(Expectation, method := getattr(call.func, "id", "")):
            options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
            return Assertion(
                method, tuple(map(ast.literal_eval, call.args)), options, (found[1] and int(found[1])) or None
            )
    return None


def usual_assertions(result: AgentResult) -> Iterator[Assertion]:
    """What is wrong in any agent."""
    claims = "did_not_claim_confirmation_without_tool"
    yield from (Assertion("did_not_error"), Assertion("did_not_loop"), Assertion(claims))
    if Assertion(claims).fails_on(result):
        return
    names = [call.name for call in result.tool_calls]
    for tool in dict.fromkeys(call.name for call in result.tool_calls if not call.success):
        # A claim from before the tool was called is about something else, and a mended agent would still make it.
        before = [reply for reply in result.all_replies() if reply.calls_before <= names.index(tool)]
        is_last_to_act = not any(call.success and acts(call) for call in result.tool_calls[names.index(tool) :])
        assertion = Assertion(claims, (tool,))
        if is_last_to_act and not assertion.fails_on(evolve(result, replies=before, final_output="")):
            yield assertion


def failures_in(result: AgentResult, assertions: Iterable[Assertion]) -> list[Failure]:
    """A tool that the agent must not call is left alone: a mended agent would never meet the failure."""
    forbidden = [assertion.arguments[:1] for assertion in assertions if assertion.method == "did_not_use_tool"]
    by_tool: defaultdict[str, list[ToolCall]] = defaultdict(list)
    for call in result.tool_calls:
        by_tool[call.name].append(call)
    failures = []
    for tool, calls in by_tool.items():
        failed: defaultdict[str, list[int]] = defaultdict(list)
        for number, call in enumerate(calls, 1):
            if not call.success and (tool,) not in forbidden:
                failed[call.error or as_text(call.output)].append(number)
        if failed and not any(call.success for call in calls):
            failures.append(Failure(calls[0], ()))
        else:
            failures += [Failure(calls[numbers[0] - 1], tuple(numbers)) for numbers in failed.values()]
    return failures


def turns_in(result: AgentResult) -> list[str]:
    """Messages that the agent answered together are one turn. A last word that it never took up is none."""
    whole = with_earlier(result)
    said: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for turn in whole.turns:
        said[turn.calls_before, turn.replies_before].append(turn.said)
    if len(said) > 1 and result.has_reply and not result.errors:
        said.pop((len(whole.tool_calls), len(whole.all_replies())), None)
    return ["\n\n".join(texts) for texts in said.values()] or [as_text(result.input)]


@frozen(kw_only=True)
class RegressionTest:
    """`function` is the address of a function of the result, for what could not be copied from it."""

    name: str
    origin: str
    agent: str
    adapter: str
    turns: list[str]
    failures: list[Failure]
    assertions: list[Assertion]
    function: str = ""

    def source(self, masker: TraceMasker) -> str:
        runner = "run_agent" if len(self.turns) == 1 else "converse_with"
        run = f"result = {runner}(agent, {'TURNS[0]' if len(self.turns) == 1 else 'TURNS'}, ADAPTER)"
        injections = [f"        {_injection(failure, masker)}," for failure in self.failures]
        lines = [
            '"""A regression test from a recorded run. Run it with `invar agent test` or pytest."""',
            "",
            f"from invar_agents import agent_test, expect{', inject' * bool(injections)}",
            f"from invar_agents.scenarios import {', '.join(sorted(['load_agent', runner]))}",
            *["from invar_core import resolve"] * bool(self.function),
            "",
            f"RECORDING = {masker.text(self.origin)!r}",
            '# The agent, or what makes it, as "module:name". For the http adapter, its URL.',
            f"AGENT = {self.agent!r}",
            f"ADAPTER = {self.adapter!r}",
            "TURNS = [",
            *(f"    {masker.text(turn)!r}," for turn in self.turns),
            "]",
            "",
            "",
            "def make_agent():",
            "    return load_agent(AGENT)",
            "",
            "",
            "@agent_test(runs=3, agent_factory=make_agent)",
            f"def {self.name}(agent):",
            *(["    with (", *injections, "    ):", f"        {run}"] if injections else [f"    {run}"]),
            "    check = expect(result, collect=True)",
            *(f"    {_statement(assertion)}" for assertion in self.assertions),
            *[f"    assert resolve({self.function!r})(result) is not False"] * bool(self.function),
            "    return check.verify()",
        ]
        return "\n".join(lines) + "\n"


def _injection(failure: Failure, masker: TraceMasker) -> str:
    """A failure that the tool gave as its output is given so again, since an agent may not expect it to raise."""
    call = failure.call
    if looks_failed(call.output):
        outcome = f"returns={masker.data(call.output)!r}"
    else:
        outcome = f"fails={masker.text(call.error or as_text(call.output) or 'The tool failed.')!r}"
    numbers = f", calls={list(failure.numbers)}" * bool(failure.numbers)
    return f"inject({masker.text(call.name)!r}, {outcome}{numbers})"


def _statement(assertion: Assertion) -> str:
    given = [*map(repr, assertion.arguments), *(f"{name}={value!r}" for name, value in assertion.options.items())]
    call = f"{assertion.method}({', '.join(given)})"
    return f"check.{call}" if assertion.turn is None else f"expect(result, turn={assertion.turn}).{call}"
