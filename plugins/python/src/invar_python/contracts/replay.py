"""Running a counterexample from its printed text, as someone who pastes it would, and saying what went otherwise."""

from collections.abc import Callable

from attrs import frozen

from invar_python.calling.wording import shown_exception
from invar_python.engine.confined import Confinement
from invar_python.engine.trials import Trial, Verdict
from invar_python.notes import PATIENT_CALL, Note


@frozen(kw_only=True)
class Replay:
    """`violation` is the text of the trial's evidence, and `recipe` the encoded input."""

    calls: list[str]
    violation: str
    recipe: str

    def difference(self, call: Callable[[], Trial], seconds: float) -> str:
        """What the call did instead of failing as before, or ""."""
        confinement = Confinement()
        with confinement.running():
            trial = confinement.run(call, seconds, str(Note(PATIENT_CALL, self.recipe)))
        if trial.verdict == Verdict.FOUND and str(trial.evidence) == self.violation:
            return ""
        if trial.verdict == Verdict.STOPPED:
            return f"was stopped as it tried to {trial.effect}"
        if trial.verdict == Verdict.EXHAUSTED:
            return "ran out of time or memory"
        if trial.error is not None:
            return f"raised {shown_exception(trial.error)}"
        return "was refused by a precondition" if trial.verdict == Verdict.REFUSED else "met its contract"
