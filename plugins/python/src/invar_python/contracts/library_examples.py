"""Examples that a contract library holds as clauses of no arguments, which state what one call gives."""

from functools import partial
from typing import Any

from invar_python.confinement.sandbox import SANDBOX
from invar_python.contracts.target import Target
from invar_python.engine.inputs.recipes import encode
from invar_python.engine.search import Search
from invar_python.engine.trials import PASSED, Trial, Verdict


def library_examples(target: Target) -> list[Any]:
    return list(target.hints.examples)


def failed_example(target: Target, search: Search) -> tuple[str, Trial] | None:
    """The text of the first example that does not hold, and how it ended."""

    def trial_of(example: Any) -> Trial:
        SANDBOX.is_closed = True
        try:
            return PASSED if example.holds({}) else Trial(Verdict.FOUND)
        except (Exception, SystemExit) as error:
            return Trial(Verdict.FOUND, error=error)
        finally:
            SANDBOX.is_closed = False

    for example in library_examples(target):
        trial = search.watched(partial(trial_of, example), encode(search.shape.simplest()), is_patient=True)
        if trial is not PASSED:
            return example.source, trial
    return None
