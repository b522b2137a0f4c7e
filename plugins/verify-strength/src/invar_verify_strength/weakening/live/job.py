"""The job that compares one file's contracts with the base's."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Outcome
from invar_core.weakening import KIND
from invar_python import ImportFailure, findings, load_module
from invar_python.search import CopyFailed, NoContract, NotCallable, load_searchers, run_in_copy
from invar_python.versions import ClassTerms, SwitchedOff, Terms, Versions
from invar_verify_strength.weakening.codes import SKIP
from invar_verify_strength.weakening.live.bodies import can_run, compare_refusals
from invar_verify_strength.weakening.live.inputs import Calls, compare_inputs
from invar_verify_strength.weakening.live.results import compare_results
from invar_verify_strength.weakening.live.searching import Answer, Bench, Incomparable
from invar_verify_strength.weakening.live.signatures import compare_containers, compare_result_types
from invar_verify_strength.weakening.live.states import compare_invariants
from invar_verify_strength.weakening.live.wrappers import compare_wrappers

_Data = Mapping[str, Any]
_WEAKEST_FIRST = (Basis.SAMPLED, Basis.SEARCHED, Basis.OBSERVED)


def compare(payload: _Data) -> Any:
    """The findings' `data` has an answer for each of the payload's pairs."""
    load_searchers(payload)
    path = payload["module"]["path"]
    with suppress(ImportFailure):  # each pair that needs the module says so
        load_module(payload["module"])
    with Versions.prepared(payload["commit"], path) as versions:
        answers = run_in_copy(partial(_answers, versions, payload))
    is_repeatable = all(each["is_repeatable"] for each in answers)
    done = Check(path, KIND, Outcome.HELD, Basis.OBSERVED)
    return findings([done], repeatable=is_repeatable, data=answers)


def _answers(versions: Versions, payload: _Data) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore")
    answers = []
    for pair in payload["pairs"]:
        try:
            old = _earlier_module(versions, pair)
            new = load_module(payload["module"]) if pair["new"] else None
            answers.append(run_in_copy(partial(_answer, versions, old, new, pair, payload)))
        except (ImportFailure, CopyFailed) as failure:
            reason = f"the comparison failed: {failure}" if isinstance(failure, CopyFailed) else str(failure)
            answers.append(_as_data(Answer(doubts=[reason], is_repeatable=False)))
    return answers


def _earlier_module(versions: Versions, pair: _Data) -> ModuleType:
    try:
        return versions.load_earlier(pair["address"])
    except ImportFailure as failure:
        raise ImportFailure(f"at the base, {str(failure).rpartition('. ')[0]}") from None


def _answer(versions: Versions, old: ModuleType, new: ModuleType | None, pair: _Data, payload: _Data) -> dict[str, Any]:
    bench = Bench(versions, pair, payload)
    try:
        _compare(bench, old, new, pair, payload)
    except (NotCallable, Incomparable) as reason:
        bench.answer.doubts.append(str(reason))
        bench.answer.is_repeatable &= not isinstance(reason, SwitchedOff)
    return _as_data(bench.answer)


def _as_data(answer: Answer) -> dict[str, Any]:
    return {
        "found": answer.found,
        "doubts": answer.doubts,
        "left_out": answer.left_out,
        "basis": next((each for each in _WEAKEST_FIRST if each in answer.efforts.values()), None),
        "detail": f"no weaker on {' and '.join(answer.efforts)}",
        "is_repeatable": answer.is_repeatable,
    }


def _terms(module: ModuleType | None, place: _Data, pair: _Data, payload: _Data) -> Any:
    if module is None:
        raise NoContract("it is gone from the checked files")
    if pair["is_class"]:
        return ClassTerms.named(module, place["name"], payload)
    return Terms(module, place["name"], place["line"], payload, may_be_bare=pair["is_bare"])


def _compare(bench: Bench, earlier: ModuleType, later: ModuleType | None, pair: _Data, payload: _Data) -> None:
    answer, name = bench.answer, pair["old"]["name"]
    bench.enter(earlier=True)
    try:
        old = _terms(earlier, pair["old"], pair, payload)
    except NotCallable as reason:
        if isinstance(reason, NoContract) and not pair["old"]["is_certain"]:
            return
        raise Incomparable(f"at the base, {reason}") from None
    has_clauses = pair["is_class"] or old.code
    bench.enter(earlier=False)
    try:
        new = _terms(later, pair["new"], pair, payload)
    except (NoContract, SwitchedOff) as reason:
        if has_clauses:
            answer.report(f"{name}: its contract was removed: {reason}", change="removed")
        answer.is_repeatable = not isinstance(reason, SwitchedOff)
        return
    if new.is_skipped and not old.is_skipped:
        answer.report(f"{name} is no longer given generated inputs", SKIP, change="skip")
    if pair["is_class"]:
        compare_invariants(bench, old, new)
        return
    _compare_exceptions(bench, old, new, name)
    if has_clauses and not new.code:
        answer.report(f"{name}: its contract was removed", change="removed")
    elif has_clauses or pair["is_verified"]:
        if pair["terms_differ"]:
            _compare_clauses(bench, old, new, pair)
            if not answer.found:
                compare_result_types(bench, old, new, name)
        if pair["body_differs"] and old.contracts.raises and new.contracts.raises and not answer.found:
            _compare_bodies(bench, old, new)


def _compare_exceptions(bench: Bench, old: Terms, new: Terms, name: str) -> None:
    allowed = tuple(map(bench.forward.counterpart, old.contracts.raises))
    if wider := [each.__name__ for each in new.contracts.raises if not issubclass(each, allowed)]:
        was = [each.__name__ for each in old.contracts.raises]
        message = f"{name} may now raise {', '.join(wider)}; it declared {', '.join(was) or 'no exception'}"
        bench.answer.report(message, change="raises", exceptions=wider, was=was)
    elif old.contracts.raises:
        bench.answer.efforts["its exceptions"] = Basis.OBSERVED


def _calls(bench: Bench, old: Terms, new: Terms) -> Calls:
    if bench.runs_body and not old.is_skipped:
        for terms in (old, new):
            bench.enter(earlier=terms is old)
            terms.run_doctests()
    return Calls(bench, old, new)


def _compare_bodies(bench: Bench, old: Terms, new: Terms) -> None:
    """Where a body cannot be called, no person is asked about each edit of it. The check is skipped."""
    try:
        if not can_run(calls := _calls(bench, old, new)):
            raise Incomparable("it is not called with generated inputs")
        compare_refusals(calls)
    except (NotCallable, Incomparable) as reason:
        bench.answer.left_out = f"whether it raises its declared exceptions more often is not known: {reason}"


def _compare_clauses(bench: Bench, old: Terms, new: Terms, pair: _Data) -> None:
    results_differ = pair["results_differ"] and old.contracts.postconditions
    if not (pair["inputs_differ"] or results_differ):
        return
    calls = _calls(bench, old, new)
    valid = compare_inputs(calls)
    if not bench.answer.found:
        compare_containers(bench, old, new, calls.names)
    if results_differ:
        compare_results(calls, valid)
        if not bench.answer.found:
            compare_wrappers(calls, valid)
