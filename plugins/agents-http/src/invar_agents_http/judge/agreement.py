"""`invar agent judge`: how well a judge agrees with a person."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import evolve, frozen, validators

from invar_agents.grading import wilson
from invar_agents_http.chat import NoAnswer
from invar_agents_http.judge.assertions import Judge, ask, why_no_verdict
from invar_agents_http.judge.labels import Labelled, read_labels
from invar_agents_http.judge.question import Verdict
from invar_core import (
    Basis,
    Check,
    Context,
    InvarError,
    Issue,
    Location,
    Metric,
    Outcome,
    Remediation,
    Report,
    Severity,
    Table,
    UsageError,
    parameter,
)

KIND = "judge_agreement"
MAX_FAILURES_IN_A_ROW = 10


@frozen(kw_only=True)
class Request:
    labels: str = parameter("A CSV or JSON Lines file of replies with your labels.", positional=True)
    url: str = parameter("The base of an OpenAI-compatible API.")
    model: str = parameter("The model that judges.")
    auth_env_var: str | None = parameter("The variable that holds the API's key.", default=None, people_only=True)
    rubric: str | None = parameter("What must hold, for rows with no rubric of their own.", default=None)
    label_column: str = parameter("The column that has your labels.", default="label")
    no_calls: bool = parameter("Leave the tool calls out of conversations.", default=False)
    min_kappa: float = parameter(
        "Fail below this Cohen's kappa.", default=0.6, validator=validators.and_(validators.ge(0), validators.le(1))
    )
    verdicts: str | None = parameter("A folder to keep the verdicts in, in place of the cache.", default=None)
    jobs: int = parameter(
        "Requests at a time.", default=4, validator=validators.and_(validators.ge(1), validators.le(64))
    )
    timeout: float = parameter("Seconds for a verdict.", default=60.0, validator=validators.gt(0))


@frozen
class Confusion:
    """How many rows got each pair of label and verdict."""

    true_passes: int
    false_passes: int
    false_fails: int
    true_fails: int

    @property
    def labelled_pass(self) -> int:
        return self.true_passes + self.false_fails

    @property
    def labelled_fail(self) -> int:
        return self.true_fails + self.false_passes

    @property
    def agreed(self) -> int:
        return self.true_passes + self.true_fails

    @property
    def total(self) -> int:
        return self.labelled_pass + self.labelled_fail

    @property
    def by_chance(self) -> float:
        """The agreement of a judge that passes as many rows, picked blindly."""
        passed = self.true_passes + self.false_passes
        return (passed * self.labelled_pass + (self.total - passed) * self.labelled_fail) / self.total**2

    @property
    def kappa(self) -> float | None:
        """Cohen's. Labels of only one kind cannot tell a judge from one that always says the same.

        >>> Confusion(20, 10, 5, 15).kappa, Confusion(9, 1, 0, 0).kappa, Confusion(9, 0, 1, 0).kappa
        (0.4, 0.0, None)
        """
        if not (self.labelled_pass and self.labelled_fail):
            return None
        return round((self.agreed / self.total - self.by_chance) / (1 - self.by_chance), 9)


def measure(request: Request, context: Context) -> Report:
    if not re.fullmatch(r"(?i)https?://.+", request.url):
        raise UsageError("--url is not an address.", "Start it with https:// or http://.", code="invalid_value")
    file = context.relative(path := context.path(request.labels))
    rows, unlabelled = read_labels(context, path, request.rubric, request.label_column, calls=not request.no_calls)
    answers = list(zip(rows, _verdicts(rows, request, context), strict=True))
    judged = [(row, answer) for row, answer in answers if isinstance(answer, Verdict)]
    pairs = Counter((row.passes, answer.verdict == "pass") for row, answer in judged)
    counts = Confusion(pairs[True, True], pairs[False, True], pairs[True, False], pairs[False, False])
    wrong = [(row, answer) for row, answer in judged if row.passes != (answer.verdict == "pass")]
    wrong.sort(key=lambda pair: pair[0].passes)  # a false pass does more harm
    details = Report(
        checks=tuple(_unjudged(file, [(row, answer) for row, answer in answers if isinstance(answer, str)])),
        issues=tuple(_disagreement(file, *pair, context.root) for pair in wrong),
        notes=(f"Rows with no label, left out: {unlabelled}.",) if unlabelled else (),
    )
    return Report.combine([_figures(file, counts, request.min_kappa), details] if judged else [details])


def _verdicts(rows: Sequence[Labelled], request: Request, context: Context) -> Iterator[Verdict | str]:
    """For each row a pass or a fail, or why there is neither."""
    kept = context.path(request.verdicts) if request.verdicts else None
    judge = Judge(
        url=request.url, model=request.model, auth_env_var=request.auth_env_var, verdicts=kept, timeout=request.timeout
    )
    failures: list[NoAnswer] = []

    def judged(row: Labelled) -> Verdict | str:
        if len(failures) >= MAX_FAILURES_IN_A_ROW:
            return f"the judge was not asked, after it failed {MAX_FAILURES_IN_A_ROW} times in a row."
        try:
            verdict = ask(judge, row.rubric.text, row.rubric.steps(row.result, context.root), context.root)
        except InvarError as error:
            if error.code in ("unreadable", "unknown_version", "write_failed"):
                raise
            failures.extend([error] if isinstance(error, NoAnswer) else [])
            return why_no_verdict(error)
        failures.clear()
        return f"the judge could not tell: {verdict.reason}" if verdict.verdict == "unclear" else verdict

    pool = ThreadPoolExecutor(request.jobs)
    try:
        for done, answer in enumerate(pool.map(judged, rows), 1):
            context.progress(done, len(rows), "verdicts")
            yield answer
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _figures(file: str, counts: Confusion, min_kappa: float) -> Report:
    metrics = [
        _share("judge_agreement", "Agreement", counts.agreed, counts.total, "rows"),
        _share("judge_false_passes", "False passes", counts.false_passes, counts.labelled_fail, "that you failed"),
        _share("judge_false_fails", "False fails", counts.false_fails, counts.labelled_pass, "that you passed"),
    ]
    if (kappa := counts.kappa) is not None:
        metrics.insert(1, Metric("judge_kappa", "Cohen's kappa", round(kappa, 3), detail="0 is chance, 1 is perfect"))
    cells = (("pass", counts.true_passes, counts.false_fails), ("fail", counts.false_passes, counts.true_fails))
    table = Table("Labels and verdicts", ("your label", "judge passed", "judge failed"), cells)
    return evolve(_judged(file, counts, min_kappa), metrics=tuple(filter(None, metrics)), tables=(table,))


def _share(name: str, label: str, count: int, total: int, of_what: str) -> Metric | None:
    if not total:
        return None
    low, high = wilson(count / total, total)
    detail = f"{count} of {total} {of_what}; 95% interval {low:.0%} to {high:.0%}"
    return Metric(name, label, round(100 * count / total, 1), "%", 100, detail)


def _judged(file: str, counts: Confusion, min_kappa: float) -> Report:
    if (kappa := counts.kappa) is None:
        gap = "the judged rows all have the same label. Label some that pass, and some that fail."
    elif kappa < min_kappa:
        message = f"The judge's kappa against your labels is {kappa:.3f}, below {min_kappa:g}."
        advice = Remediation("FIX_RUBRIC", "Read the disagreements. Then sharpen the rubric, or try another model.")
        issue = Issue("judge_disagrees", Severity.BLOCK, file, message, Location(file), remediations=(advice,))
        return Report(checks=(Check(file, KIND, Outcome.VIOLATED, detail=message),), issues=(issue,))
    elif wilson(counts.agreed / counts.total, counts.total)[0] <= counts.by_chance:
        gap = f"{counts.total} rows are too few to tell this agreement from chance. Label more, of the rarer kind."
    else:
        return Report(checks=(Check(file, KIND, Outcome.HELD, Basis.SAMPLED, f"kappa {kappa:.2f}"),))
    return Report(checks=(Check(file, KIND, Outcome.UNCHECKED, detail=gap),))


def _unjudged(file: str, rows: Sequence[tuple[Labelled, str]]) -> Iterator[Check]:
    by_reason: dict[str, list[str]] = {}
    for row, reason in rows:
        by_reason.setdefault(reason, []).append(row.place)
    for reason, places in by_reason.items():
        more = f" and {len(places) - 1} more" if places[1:] else ""
        yield Check(f"{file}, {places[0]}{more}", KIND, Outcome.UNCHECKED, detail=reason)


def _disagreement(file: str, row: Labelled, verdict: Verdict, root: Path) -> Issue:
    code, message = (
        ("judge_false_fail", "You passed it, and the judge failed it")
        if row.passes
        else ("judge_false_pass", "You failed it, and the judge passed it")
    )
    line = int(row.place.removeprefix("line ")) if row.place.startswith("line ") else None
    judged = row.rubric.steps(row.result, root)[1]
    blamed = judged[verdict.step - 1 : verdict.step] if verdict.step and verdict.step > 0 else []
    quoted = [step.text for step in blamed or judged if step.kind == "output"][-1:]
    evidence = {"reply": quoted[0][:1000]} if quoted else {}
    subject = f"{file}::{row.id or row.place}"
    return Issue(code, Severity.WARN, subject, f"{message}: {verdict.reason}", Location(file, line), evidence)
