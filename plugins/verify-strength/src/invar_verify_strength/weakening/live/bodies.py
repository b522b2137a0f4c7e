"""What the bodies do with an input, and which inputs failed at the base."""

import inspect
from itertools import islice
from typing import Any

from invar_python.search import as_call, breach_of
from invar_python.versions import ClassTerms, Terms
from invar_verify_strength.weakening.live.calls import Arguments, Calls
from invar_verify_strength.weakening.live.searching import rejection

_YIELDS = 3


def results_of(terms: Terms, arguments: Arguments) -> list[Any]:
    positional, keywords = as_call(list(inspect.signature(terms.function).parameters.values()), arguments)
    result = terms.function(*positional, **keywords)
    if inspect.iscoroutine(result):
        try:
            result.send(None)
        except StopIteration as stop:
            return [stop.value]
        return []
    return list(islice(result, _YIELDS)) if terms.yields else [result]


def can_run(calls: Calls) -> bool:
    """A body that is given a stand-in for an argument says nothing of real calls."""
    return calls.pair.runs_body and not (calls.old.is_skipped or calls.new.is_skipped or calls.blank)


def has_failed(terms: Terms, arguments: Arguments) -> bool:
    """Whether the call breaks its contract, as the guard would report. A declared exception does not."""
    try:
        return not _keeps_promises(terms, arguments)
    except (ImportError, OSError):
        return False  # the copy of the base may lack a file
    except Exception as error:
        return bool(breach_of(error)) or not isinstance(error, tuple(terms.contracts.raises))


def _keeps_promises(terms: Terms, arguments: Arguments) -> bool:
    expectations = {clause: clause.expects(arguments) for clause in terms.contracts.postconditions}
    for result in results_of(terms, arguments):
        if rejection("postcondition", expectations, lambda clause: expectations[clause](result)):  # noqa: B023
            return False
    receiver = next(iter(arguments.values()), None) if "self" not in arguments else arguments["self"]
    if not (terms.owner and isinstance(receiver, terms.owner)) or terms.attribute.startswith("_"):
        return True
    return not rejection(
        "invariant", ClassTerms(terms.owner).invariants, lambda clause: clause.holds({"self": receiver})
    )
