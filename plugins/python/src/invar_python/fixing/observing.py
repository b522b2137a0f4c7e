"""Making a counterexample's calls from their text, confined, and wording what they do now."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from types import FrameType, ModuleType
from typing import Any

from invar_python.contracts.readers import breach_of
from invar_python.engine.confined import Confinement
from invar_python.engine.trials import PASSED, REFUSED, Trial, Verdict
from invar_python.fixing.source import Unfixable
from invar_python.fixing.wording import for_exception, for_result

Judge = Callable[[Callable[[], object]], Trial]

_MAX_CALL = 400
_CLOCKS = {
    *("time", "time_ns", "localtime", "gmtime", "ctime", "asctime", "strftime"),
    *("date.today", "datetime.today", "datetime.now", "datetime.utcnow"),
}
_WHY_NOT = {
    Verdict.REFUSED: "is now ruled out by a precondition, so there is nothing to add",
    Verdict.STOPPED: "has a side effect",
    Verdict.EXHAUSTED: "does not finish within timeout_call",
    Verdict.FOUND: "still breaks the contract",
}


def label_of(calls: Sequence[str]) -> str:
    return f"it = {'; '.join(calls)}" if calls[1:] else calls[0]


def observe(module: ModuleType, calls: Sequence[str], judge: Judge, seconds: float) -> list[str]:
    """The ways to write the calls as a doctest, the most telling first. Raises `Unfixable`.

    Of several calls, the first makes the object `it`, which the others use.
    """
    if max(map(len, calls)) > _MAX_CALL:
        raise Unfixable(f"{label_of(calls)[:60]}… is longer than {_MAX_CALL} characters")
    replay = _Replay(module, judge)
    confinement = Confinement()
    with confinement.running():
        verdict = confinement.run(lambda: replay.run(calls), seconds, label_of(calls)).verdict
    if verdict in _WHY_NOT:
        raise Unfixable(f"{label_of(calls)} {_WHY_NOT[verdict]}")
    steps = replay.steps
    ranks = range(max(map(len, steps)) if all(steps) else 0)
    return ["".join(forms[min(rank, len(forms) - 1)] for forms in steps) for rank in ranks]


def doctests_for(module: ModuleType, calls: Sequence[str], seconds: float) -> list[str]:
    """As `observe`, for calls that may raise. There is no way to write one that has a side effect or is very long."""
    try:
        return observe(module, calls, judge_step, seconds)
    except Unfixable:
        return []


class _Replay:
    """`steps` holds the forms of each example."""

    def __init__(self, module: ModuleType, judge: Judge) -> None:
        self.steps: list[list[str]] = []
        self._names = dict(vars(module))
        self._judge = judge
        self._clock_reads: list[str] = []

    def run(self, calls: Sequence[str]) -> Trial:
        trial = self._step(calls[0], makes_it=len(calls) > 1)
        if trial.verdict != Verdict.PASSED or len(calls) == 1:
            return trial
        for call in calls[1:]:
            if (trial := self._step(call)).verdict in _WHY_NOT:
                return trial
        if trial.verdict == Verdict.EXCUSED:
            # No invariant is checked after a call that raises, so only the state shows that it stopped half-way.
            it = self._names["it"]
            is_opaque = hasattr(it, "__dict__") and repr(it) == object.__repr__(it)
            return self._step("vars(it)" if is_opaque else "it")
        return trial

    def _step(self, call: str, *, makes_it: bool = False) -> Trial:
        results: list[object] = []
        with redirect_stdout(io.StringIO()) as printed, _noting_clocks(self._clock_reads):
            trial = self._judge(lambda: results.append(eval(call, self._names)))
        if trial.verdict == Verdict.EXCUSED and trial.error is not None:
            forms = list(for_exception(call, trial.error))
        elif trial.verdict != Verdict.PASSED:
            return trial
        elif makes_it:
            self._names["it"] = results[0]
            forms = list(for_result(f"it = {call}", printed.getvalue(), None))[:1]
        else:
            forms = list(for_result(call, printed.getvalue(), results[0]))
        # What depends on today's date passes every rehearsal, and fails tomorrow.
        self.steps.append(forms[-1:] if self._clock_reads else forms)
        return trial


def judge_step(call: Callable[[], object]) -> Trial:
    """For a call in a sequence, which may raise anything but a contract's violation."""
    try:
        call()
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        if (breach := breach_of(error)) is None:
            return Trial(Verdict.EXCUSED, error=error)
        return REFUSED if breach.kind == "precondition" else Trial(Verdict.FOUND, error=error)
    return PASSED


@contextmanager
def _noting_clocks(reads: list[str]) -> Iterator[None]:
    def on_event(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__qualname__ in _CLOCKS and frame.f_globals.get("__name__") != "logging":
            reads.append(function.__qualname__)

    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(None)
