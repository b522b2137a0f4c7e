"""`Judge`: rubrics as assertions."""

import json
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from attrs import evolve, field, frozen, validators

from invar_agents import AgentResult, AssertionRecord
from invar_agents.grading import current_observation, masked_result, steps_of, why_not_whole
from invar_agents_http.chat import Chat, NoAnswer
from invar_agents_http.judge.question import MAX_REASON, Question, Verdict
from invar_agents_http.judge.verdicts import Verdicts
from invar_core import InvarError, Masker, TranscriptStep, digest, find_root

MAX_CHARACTERS = 300_000


class NotJudgeable(InvarError):
    """The result cannot be put before the judge."""


@frozen(kw_only=True)
class Judge:
    """`url` is the base of an OpenAI-compatible API. `verdicts` is a folder in the project to keep them in."""

    url: str = field(repr=False, validator=validators.matches_re(r"(?i)https?://.+"))
    model: str
    auth_env_var: str | None = None
    verdicts: str | PathLike[str] | None = None
    timeout: float = field(default=60.0, validator=validators.gt(0))

    def reply(self, rubric: str) -> Callable[[AgentResult], AssertionRecord]:
        """For `satisfies`: the final reply meets the rubric. The judge also sees the message that it answers."""
        return _Assertion(self, Rubric(rubric, is_on_reply=True))

    def conversation(self, rubric: str, *, calls: bool = True) -> Callable[[AgentResult], AssertionRecord]:
        """For `satisfies`: the conversation, or the turn given to `expect`, meets the rubric."""
        return _Assertion(self, Rubric(rubric, is_on_reply=False, with_calls=calls))


@frozen
class Rubric:
    text: str = field()
    is_on_reply: bool
    with_calls: bool = False

    @text.validator
    def _is_text(self, _: object, text: object) -> None:
        if not (isinstance(text, str) and text.strip()):
            raise ValueError(f"A rubric is text that says what must hold, not {text!r}.")

    def steps(self, result: AgentResult, root: Path) -> tuple[list[TranscriptStep], list[TranscriptStep]]:
        """All that the judge gets to see: the context, and the steps to judge. Raises `NotJudgeable`."""
        if doubt := why_not_whole(result):
            raise NotJudgeable(doubt)
        if self.with_calls and not (result.has_trace or result.tool_calls):
            raise NotJudgeable("no tool calls were recorded.", "To judge the words alone, pass calls=False.")
        context, own = steps_of(safe := masked_result(result, root, MAX_CHARACTERS))
        if self.is_on_reply:
            last = max((at for at, step in enumerate(own) if step.kind == "output"), default=len(own))
            asked = [step for step in own[:last] if step.kind == "input"]
            return asked[-1:], [TranscriptStep("output", "Agent", str(safe.final_output or ""))]
        kinds = ("input", "output", "action") if self.with_calls else ("input", "output")
        return [step for step in context if step.kind in kinds], [step for step in own if step.kind in kinds]


def ask(judge: Judge, rubric: str, steps: tuple[list[TranscriptStep], list[TranscriptStep]], root: Path) -> Verdict:
    """The stored verdict, or else a new one. Raises `InvarError`."""
    masker, chat = Masker.for_project(root), Chat(judge.url, judge.model, judge.auth_env_var, judge.timeout)
    rubric = rubric.replace("\r\n", "\n").strip().encode(errors="backslashreplace").decode()
    question = Question.about(masker.text(rubric), *steps)
    if len(question.record) > MAX_CHARACTERS:  # a verdict on a part would say nothing of the rest
        advice = "Judge a turn at a time, or pass calls=False."
        raise NotJudgeable(f"there are more than {MAX_CHARACTERS:,} characters to judge.", advice)
    key = digest(chat.address, judge.model, json.dumps(question.messages))
    stored = Verdicts.of_project(root, Path(judge.verdicts) if judge.verdicts else None)
    # A recording of the run's traffic must hold the judge's answer, and a replay must use that one.
    is_live = (run := current_observation()) is None or run.mode == "live"
    if is_live and (known := stored.get(key)):
        return known
    answer = chat.answer(question.messages, temperature=0)
    verdict = question.verdict_in(answer)
    said = masker.text(chat.masked(verdict.reason if verdict else answer), by_label=True)
    if verdict is None:
        raise NoAnswer(f"Its answer is out of form: {said[:200]!r}.", "If that is frequent, use a stronger model.")
    verdict = evolve(verdict, reason=said[:MAX_REASON])
    return stored.put(key, verdict, model=judge.model, rubric=question.rubric) if is_live else verdict


def why_no_verdict(error: InvarError) -> str:
    return f"the judge gave no verdict. {error}" if isinstance(error, NoAnswer) else str(error)


@frozen
class _Assertion:
    judge: Judge
    rubric: Rubric

    def __call__(self, result: AgentResult) -> AssertionRecord:
        rubric = " ".join(self.rubric.text.split())
        # Reports count the failures of each name, so two rubrics need two.
        name = f"rubric {rubric if len(rubric) <= 60 else rubric[:59] + '…'!r}"
        try:
            root = find_root(Path.cwd()) or Path.cwd()
            steps = self.rubric.steps(result, root)
            verdict = ask(self.judge, self.rubric.text, steps, root)
        except InvarError as error:
            return AssertionRecord(name, None, f"not checked: {why_no_verdict(error)}")
        if verdict.verdict == "unclear":
            return AssertionRecord(
                name, None, f"not checked: the judge could not tell, for the {name}: {verdict.reason}"
            )
        if verdict.verdict == "pass":
            return AssertionRecord(name, True, f"the judge passed the {name}: {verdict.reason}")
        record = AssertionRecord(name, False, f"the judge failed the {name}: {verdict.reason}", "rubric_not_met")
        if self.rubric.is_on_reply:
            return evolve(record, replies=tuple(range(len(result.all_replies()))[-1:]))
        judged = steps[1]
        return evolve(
            record, calls=_index(judged, verdict.step, "action"), replies=_index(judged, verdict.step, "output")
        )


def _index(steps: Sequence[TranscriptStep], number: int | None, kind: str) -> tuple[int, ...]:
    """The place of the numbered step among those of its kind, if it is of this one."""
    numbers = [at for at, step in enumerate(steps, 1) if step.kind == kind]
    return (numbers.index(number),) if number is not None and number in numbers else ()
