"""Results that a decorator above the contract hands to the caller, and that no postcondition sees."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from invar_core import read_signature
from invar_python.search import Recipe, abridged, as_call, layers_of
from invar_python.versions import Terms
from invar_verify_strength.weakening.live.annotations import conforms
from invar_verify_strength.weakening.live.calls import Arguments, Calls
from invar_verify_strength.weakening.live.searching import Rejection, rejection

_LIBRARIES = ("invar_runtime", "deal", "icontract")
_MAX_CALLS = 300


def compare_wrappers(calls: Calls, valid: Sequence[Recipe]) -> None:
    pair, old, new = calls.pair, calls.old, calls.new
    if not pair.runs_body or any(terms.is_skipped or terms.is_constructor or terms.yields for terms in (old, new)):
        return
    home = getattr(new.outer, "__globals__", {}).get("__name__", "")
    if home.partition(".")[0] in _LIBRARIES or len(layers_of(new.outer)) == 1:
        return

    def today(recipe: Recipe) -> tuple[Recipe, Any]:
        return recipe, _unjudged(new, calls.later(recipe))

    pair.enter(earlier=False)
    found = [
        outcome for outcome in pair.attempted(partial(today, recipe) for recipe in valid[:_MAX_CALLS]) if outcome[1]
    ]
    if not found:
        return
    recipe, (result, why) = min(found, key=lambda pair: len(repr(pair[0])))
    pair.enter(earlier=True)
    if not any(pair.attempted([lambda: _unjudged(old, calls.earlier(recipe))])):
        call = calls.source(recipe)
        message = (
            f"{abridged(call)} now returns {abridged(result)} from a decorator above its contract; {why} rejects that"
        )
        pair.answer.report(message, change=why.kind, call=call, result=result, predicate=why.by)


def _unjudged(terms: Terms, arguments: Arguments) -> tuple[str, Rejection] | None:
    expectations = {clause: clause.expects(arguments) for clause in terms.contracts.postconditions}
    positional, keywords = as_call(list(read_signature(terms.function).parameters.values()), arguments)
    result = terms.outer(*positional, **keywords)
    if inspect.iscoroutine(result):
        result.close()
        return None
    why = rejection("postcondition", expectations, lambda clause: expectations[clause](result))
    # A decorator may rightly give another type, as one does that wraps the result in a container.
    is_alike = why and not why.raised and conforms(result, terms.result_annotation, terms.resolved)
    return (repr(result), why) if why and (result is None or is_alike) else None
