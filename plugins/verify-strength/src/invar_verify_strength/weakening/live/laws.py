"""Laws that are gone, cover fewer inputs, allow more error, or hold the function to another reference."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from invar_core import Basis
from invar_python.search import BoundLaw, Recipe, Trial, abridged
from invar_python.versions import Terms, paired
from invar_verify_strength.weakening.live.bodies import can_run
from invar_verify_strength.weakening.live.calls import Arguments, Calls
from invar_verify_strength.weakening.live.searching import (
    PASSED,
    REFUSED,
    Incomparable,
    Rejection,
    VersionPair,
    refusal,
)

_MAX_ITEMS = 1000


def compare_laws(pair: VersionPair, old: Terms, new: Terms, calls: Callable[[], Calls]) -> None:
    names = paired(*([parameter.name for parameter in terms.parameters] for terms in (old, new)))
    left = list(new.laws)
    # Those whose partner is unchanged choose first, so that the law reported is the one that was touched.
    for was in sorted(old.laws, key=lambda law: str(law) not in map(str, new.laws)):
        about = {names.get(parameter.name) for parameter in was.of}
        alike = [law for law in left if law.kind == was.kind and {parameter.name for parameter in law.of} == about]
        now = max(alike, key=lambda law: (str(law) == str(was), _limit(law) == _limit(was)), default=None)
        if now is None:
            pair.answer.report(f"{old.attribute}: its law {was} was removed", change="law", law=str(was))
            continue
        left.remove(now)
        if now.tolerance > was.tolerance:
            message = f"{old.attribute}: the tolerance of {was} rose from {was.tolerance:g} to {now.tolerance:g}"
            pair.answer.report(message, change="law", law=str(was))
        elif was.kind == "round_trip" and str(now) != str(was):
            pair.answer.doubts.append(f"{was} became {now}, and no search can tell if that is the same inverse")
        elif now.when or was.kind == "agrees_with":
            _compare_reach(calls(), was, now)
        else:
            pair.answer.efforts["its laws"] = Basis.OBSERVED


def _limit(law: BoundLaw) -> str:
    return law.when.source if law.when else ""


def _compare_reach(calls: Calls, was: BoundLaw, now: BoundLaw) -> None:
    """An inverse may change along with its function. A reference is the specification, and may not."""
    pair, has_reference = calls.pair, was.kind == "agrees_with"
    if has_reference and not can_run(calls):
        raise Incomparable(f"{was} may have changed, and the function is not called with generated inputs")

    def judge(recipe: Recipe) -> Trial:
        if refusal(calls.old, calls.earlier(recipe)) or not was.applies_to(calls.earlier(recipe)):
            return REFUSED
        if refusal(calls.new, calls.later(recipe)):
            return REFUSED
        expected = pair.forward.value(_demanded(was, calls.earlier(recipe))) if has_reference else None
        if not now.applies_to(calls.later(recipe)):
            return Rejection("when", _limit(now)).trial()
        try:
            is_kept = not has_reference or was.are_equal(expected, _demanded(now, calls.later(recipe)))
        except (MemoryError, RecursionError):
            raise
        except Exception:
            is_kept = False
        return PASSED if is_kept else Rejection("reference", str(now)).trial()

    code = [*now.code, *was.code, *calls.new.code, *calls.old.code]
    found, _ = pair.search(f"inputs of {was}", calls.shape.fields, judge, code, calls.old.examples(calls.shape))
    if found:
        call, why = calls.source(found[0]), found[1]
        what = f"`when` {why.by} now leaves it out" if why.kind == "when" else "the reference now answers otherwise"
        pair.answer.report(f"{abridged(call)} was held to {was}, and {what}", change="law", law=str(was), call=call)


def _demanded(law: BoundLaw, arguments: Arguments) -> Any:
    result = law.partner.call(arguments) if law.partner else None
    if hasattr(result, "__await__"):
        try:
            result.send(None)  # type: ignore[union-attr]
        except StopIteration as stop:
            return stop.value
        raise TypeError("the reference waits, and there is no event loop")
    return list(islice(result, _MAX_ITEMS)) if isinstance(result, Iterator) else result
