"""Runs as the host's transcripts: the conversation in order, with each failure on the step that caused it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from attrs import evolve

from invar_agents.records import Run
from invar_agents.result import AgentResult, ToolCall, Turn
from invar_agents.values import as_text
from invar_core import Outcome, Report, Transcript, TranscriptStep

MAX_CHARACTERS = 20_000_000
"""For one run of each test, and the passing one beside it if it failed."""
MAX_FURTHER_CHARACTERS = 2_000_000
MAX_STEPS = 500

_OUTCOMES = {"failed": Outcome.VIOLATED, "unchecked": Outcome.UNCHECKED, "passed": Outcome.HELD}
_MAX_TEXT = 25_000
_AROUND_A_FAULT = 5

_Faults: TypeAlias = Mapping[tuple[str, int], Sequence[str]]
"""The messages of the failures, by ("calls" or "replies", index)."""


def with_transcripts(report: Report, runs_by_subject: Mapping[str, Sequence[Run]]) -> Report:
    """The report with as many runs as a page can hold, the most telling first."""
    ranked = [
        (rank, subject, number, run) for subject, runs in runs_by_subject.items() for rank, number, run in _ranked(runs)
    ]
    kept: list[Transcript] = []
    texts: set[str] = set()  # the page stores each once
    rooms = {True: MAX_CHARACTERS, False: MAX_FURTHER_CHARACTERS}
    for rank, subject, number, run in sorted(ranked, key=lambda entry: entry[0]):
        if rooms[rank <= 1] > 0:
            kept.append(shown := transcript(run, subject, f"Run {number} of {len(runs_by_subject[subject])}"))
            fresh = {text for step in shown.steps for text in (step.text, step.result)} - texts
            rooms[rank <= 1] -= sum(map(len, fresh)) + 100 * len(shown.steps)
            texts |= fresh
    return evolve(report, transcripts=(*report.transcripts, *kept))


def _ranked(runs: Sequence[Run]) -> Iterator[tuple[int, int, Run]]:
    """Rank 0 is the worst run and a passing one, on the same input if there is one. Rank 1 is the first run of a test
    that always passed. The rest rank by how often their failure has been seen.
    """
    numbered = sorted(enumerate(runs, 1), key=lambda pair: list(_OUTCOMES).index(pair[1].outcome))
    passed = [pair for pair in numbered if pair[1].outcome == "passed"]
    if len(passed) < len(numbered):
        worst = numbered.pop(0)
        yield 0, *worst
        if passed:
            beside = min(passed, key=lambda pair: pair[1].prompt != worst[1].prompt)
            numbered = [pair for pair in numbered if pair is not beside]
            yield 0, *beside
    elif numbered:
        yield 1, *numbered.pop(0)
    seen: Counter[str | None] = Counter()
    for number, run in numbered:
        seen[run.error] += 1
        yield 1 + seen[run.error], number, run


def transcript(run: Run, subject: str, title: str) -> Transcript:
    """A failure that names no step, such as a call that never came, stands at the end."""
    faults = _faults(run)
    try:
        steps = list(_conversation(AgentResult.from_dict(run.result or {}), faults))
    except (TypeError, ValueError, AttributeError):  # made by hand with other types, or cut short for its size
        steps = [TranscriptStep("note", "The result, which is not a conversation", _text(run.result))]
    placed = {fault for step in steps for fault in step.faults}
    rest = [problem.message for problem in run.problems if problem.message not in placed]
    gaps = [gap.removeprefix("not checked: ").removeprefix("Not checked: ") for gap in run.gaps]
    if run.outcome == "failed":
        steps += [TranscriptStep("note", "Not checked", gap) for gap in gaps]
    if rest := rest if run.outcome == "failed" else gaps:
        steps.append(TranscriptStep("note", "End of the run", faults=tuple(dict.fromkeys(rest))))
    return Transcript(subject, title, _OUTCOMES[run.outcome], tuple(_shortened(steps)), _figures(run))


def _faults(run: Run) -> _Faults:
    # A failed assertion that is not among the problems may be about another result than the one that the run kept.
    problems = {problem.message for problem in run.problems}
    faults: dict[tuple[str, int], list[str]] = defaultdict(list)
    for record in run.assertions:
        for part in ("calls", "replies") if record.get("message") in problems else ():
            for index in record.get(part) or ():
                faults[part, index].append(record["message"])
    for issue in run.issues:
        if issue.message in problems and isinstance(call := issue.evidence.get("tool_call"), Mapping):
            # A watcher counts calls as they end, which for parallel ones is not their order in the result.
            named = (call.get("name"), call.get("args"))
            alike = [at for at, made in enumerate(run.calls) if (made.get("name"), made.get("args")) == named]
            for index in sorted(alike, key=lambda at: at + 1 != call.get("number"))[:1]:
                faults["calls", index].append(issue.message)
    return faults


def _conversation(result: AgentResult, faults: _Faults) -> Iterator[TranscriptStep]:
    for message in result.messages:
        if isinstance(message, Mapping) and message.get("role") in ("system", "developer"):
            yield TranscriptStep("note", "Instructions", _text(message.get("content")))
    if result.earlier:
        yield from _conversation(result.earlier, {})
        yield TranscriptStep("note", "The run starts here")
    yield from exchanged(result, faults)
    for request in result.metadata.get("pending_tool_calls", ()):
        yield TranscriptStep("note", "Asked for, and not run", f"{request.get('name')} {_text(request.get('args'))}")
    yield from (TranscriptStep("note", "Error", _text(error)) for error in result.errors)
    yield from (TranscriptStep("note", "Missing from this record", gap.cause) for gap in result.gaps)


def exchanged(result: AgentResult, faults: _Faults) -> list[TranscriptStep]:
    """The user's turns, the replies and the calls, in order."""
    # A step's place is how many calls and replies came before it. At a tie the user speaks first, and a call is last.
    placed: list[tuple[tuple[float, ...], TranscriptStep]] = []
    turns = result.turns or ([Turn(result.input)] if result.input else [])
    for number, turn in enumerate(turns, 1):
        label = f"User, turn {number}" if len(turns) > 1 else "User"
        placed.append(((turn.calls_before, turn.replies_before, 0), TranscriptStep("input", label, _text(turn.said))))
    for at, reply in enumerate(result.all_replies()):
        step = TranscriptStep("output", "Agent", _text(reply.text), faults=_distinct(faults.get(("replies", at), ())))
        placed.append(((reply.calls_before, at, 1), step))
    for at, call in enumerate(result.tool_calls):
        placed.append(((at, float("inf")), evolve(_action(call), faults=_distinct(faults.get(("calls", at), ())))))
    return [step for _, step in sorted(placed, key=lambda pair: pair[0])]


def _action(call: ToolCall) -> TranscriptStep:
    name = f"{call.agent} > {call.name}" if call.agent else call.name
    arguments = _text(dict(sorted(call.args.items()))) if call.has_arguments else "(arguments not recorded)"
    result = "\n".join(_distinct(filter(None, [_text(call.error), _text(call.output)])))
    name += " (injected)" * bool(call.injected)
    return TranscriptStep("action", name, arguments, result, has_failed=not call.success)


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else as_text(value)


def _clipped(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}… ({len(text):,} characters)"


def _shortened(steps: list[TranscriptStep]) -> Iterator[TranscriptStep]:
    """Of a very long run: its start, its end, and the steps around its first faults."""
    blamed = [at for at, step in enumerate(steps) if step.faults][: MAX_STEPS // 25]
    near = {at + offset for at in blamed for offset in range(-_AROUND_A_FAULT, _AROUND_A_FAULT + 1)}
    skipped = 0
    for at, step in enumerate(steps):
        if MAX_STEPS // 2 <= at < len(steps) - MAX_STEPS // 2 and at not in near:
            skipped += 1
            continue
        if skipped:
            yield TranscriptStep("note", f"Steps left out: {skipped:,}")
        skipped = 0
        yield evolve(step, text=_clipped(step.text), result=_clipped(step.result))


def _figures(run: Run) -> str:
    calls, latency, cost = len(run.calls), run.figure("latency"), run.figure("cost")
    tokens = sum(run.figure(name) or 0 for name in ("input_tokens", "output_tokens"))
    figures = (
        f"{calls} call{'s' * (calls != 1)}" if run.has_trace else "calls not recorded",
        f"{latency:.1f} s" if latency else "",
        f"{tokens:,.0f} tokens" if tokens else "",
        f"cost {cost:.3g}" if cost else "",
    )
    return ", ".join(filter(None, figures))
