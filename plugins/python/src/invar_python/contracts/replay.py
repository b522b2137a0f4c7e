"""Running a counterexample from its printed text, as someone who pastes it would, and saying what went otherwise."""

from collections.abc import Callable, Mapping
from typing import Any

from invar_core import describe_exception
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.shapes import Record
from invar_python.engine.search import Budget, Search
from invar_python.engine.trials import Trial, Verdict

_MAX_SHOWN = 200


def signature_of(trial: Trial) -> list[str]:
    """Its `kind` as text, which another process can compare."""
    return [str(getattr(part, "source", getattr(part, "__name__", part))) for part in trial.kind]


def difference(call: Callable[[], Trial], replay: Mapping[str, Any], budget: Budget) -> str:
    """What the call did instead of failing as `replay["signature"]` says, or ""."""
    search = Search(Record(()), lambda _: call(), Constants(), budget)
    with search.running():
        trial = search.try_once((), replay["recipe"], is_patient=True)
    if trial.verdict == Verdict.FOUND and signature_of(trial) == replay["signature"]:
        return ""
    if trial.verdict == Verdict.STOPPED:
        return f"was stopped as it tried to {trial.kind[0]}"
    if trial.verdict == Verdict.EXHAUSTED:
        return "ran out of time or memory"
    if trial.error is not None:
        return f"raised {describe_exception(trial.error)[:_MAX_SHOWN]}"
    return "was refused by a precondition" if trial.verdict == Verdict.REFUSED else "met its contract"
