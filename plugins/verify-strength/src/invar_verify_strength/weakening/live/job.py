"""The job that compares one file's contracts with the base's."""

import warnings
from contextlib import suppress
from functools import cache, partial
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Outcome, from_plain, to_plain
from invar_core.weakening import KIND
from invar_python import FunctionAddress, ImportFailure, SearchRequest, findings, load_module
from invar_python.search import CopyFailed, NoContract, NotCallable, load_searchers, run_in_copy
from invar_python.versions import ClassTerms, SwitchedOff, Terms, Versions
from invar_verify_strength.weakening.codes import SKIP
from invar_verify_strength.weakening.live.calls import Calls
from invar_verify_strength.weakening.live.inputs import compare_inputs
from invar_verify_strength.weakening.live.laws import compare_laws
from invar_verify_strength.weakening.live.results import compare_results
from invar_verify_strength.weakening.live.searching import Incomparable, VersionPair
from invar_verify_strength.weakening.live.signatures import compare_containers, compare_result_types
from invar_verify_strength.weakening.live.states import compare_invariants
from invar_verify_strength.weakening.live.wrappers import compare_wrappers
from invar_verify_strength.weakening.requests import Answer, ComparisonRequest, ContractEdit


def compare(payload: dict[str, Any]) -> Any:
    """The findings' `data` has an `Answer` for each edit."""
    request = from_plain(payload, ComparisonRequest)
    load_searchers(request.search)
    path = request.search.module.path
    with suppress(ImportFailure):  # each edit that needs the module says so
        load_module(request.search.module)
    with Versions.prepared(request.commit, path) as versions:
        answers = from_plain(run_in_copy(lambda: to_plain(_answers(versions, request))), list[Answer])
    done = Check(path, KIND, Outcome.HELD, Basis.OBSERVED)
    return findings([done], repeatable=all(answer.is_repeatable for answer in answers), data=answers)


def _answers(versions: Versions, request: ComparisonRequest) -> list[Answer]:
    warnings.simplefilter("ignore")
    answers = []
    for edit in request.edits:
        try:
            old = _earlier_module(versions, edit)
            new = load_module(request.search.module) if edit.new else None
            answers.append(from_plain(run_in_copy(partial(_answer, versions, old, new, edit, request.search)), Answer))
        except (ImportFailure, CopyFailed) as failure:
            reason = f"the comparison failed: {failure}" if isinstance(failure, CopyFailed) else str(failure)
            answers.append(Answer(doubts=[reason], is_repeatable=False))
    return answers


def _earlier_module(versions: Versions, edit: ContractEdit) -> ModuleType:
    try:
        return versions.load_earlier(edit.old_module)
    except ImportFailure as failure:
        raise ImportFailure(f"at the base, {str(failure).rpartition('. ')[0]}") from None


def _answer(
    versions: Versions, old: ModuleType, new: ModuleType | None, edit: ContractEdit, request: SearchRequest
) -> Any:
    pair = VersionPair(versions, edit, request)
    try:
        _compare(pair, old, new, edit, request)
    except (NotCallable, Incomparable) as reason:
        pair.answer.doubts.append(str(reason))
        pair.answer.is_repeatable &= not isinstance(reason, SwitchedOff)
    return to_plain(pair.answer)


def _terms(module: ModuleType | None, place: FunctionAddress | None, edit: ContractEdit, request: SearchRequest) -> Any:
    if module is None or place is None:
        raise NoContract("it is gone from the checked files")
    if edit.is_class:
        return ClassTerms.named(module, place.name, request)
    return Terms(module, place.name, place.line, request, may_be_bare=edit.is_bare)


def _compare(
    pair: VersionPair, earlier: ModuleType, later: ModuleType | None, edit: ContractEdit, request: SearchRequest
) -> None:
    answer, name = pair.answer, edit.old.name
    pair.enter(earlier=True)
    try:
        old = _terms(earlier, edit.old, edit, request)
    except NotCallable as reason:
        if isinstance(reason, NoContract) and not edit.old.is_certain:
            return
        raise Incomparable(f"at the base, {reason}") from None
    has_clauses = edit.is_class or old.code
    pair.enter(earlier=False)
    try:
        new = _terms(later, edit.new, edit, request)
    except (NoContract, SwitchedOff) as reason:
        if has_clauses or old.laws:
            answer.report(f"{name}: its contract was removed: {reason}", change="removed")
        answer.is_repeatable = not isinstance(reason, SwitchedOff)
        return
    if new.is_skipped and not old.is_skipped:
        answer.report(f"{name} is no longer given generated inputs", SKIP, change="skip")
    if edit.is_class:
        compare_invariants(pair, old, new)
        return
    _compare_exceptions(pair, old, new, name)
    if has_clauses and not new.code:
        answer.report(f"{name}: its contract was removed", change="removed")
    elif has_clauses or old.laws or edit.is_verified:
        _compare_clauses(pair, old, new, edit)
        if not answer.found:
            compare_laws(pair, old, new, cache(partial(_calls, pair, old, new)))
        if not answer.found:
            compare_result_types(pair, old, new, name)


def _compare_exceptions(pair: VersionPair, old: Terms, new: Terms, name: str) -> None:
    allowed = tuple(map(pair.forward.counterpart, old.contracts.raises))
    if wider := [kind.__name__ for kind in new.contracts.raises if not issubclass(kind, allowed)]:
        was = [kind.__name__ for kind in old.contracts.raises]
        message = f"{name} may now raise {', '.join(wider)}; it declared {', '.join(was) or 'no exception'}"
        pair.answer.report(message, change="raises", exceptions=wider, was=was)
    elif old.contracts.raises:
        pair.answer.efforts["its exceptions"] = Basis.OBSERVED


def _calls(pair: VersionPair, old: Terms, new: Terms) -> Calls:
    if pair.runs_body and not old.is_skipped:
        for terms in (old, new):
            pair.enter(earlier=terms is old)
            terms.run_doctests()
    return Calls(pair, old, new)


def _compare_clauses(pair: VersionPair, old: Terms, new: Terms, edit: ContractEdit) -> None:
    results_differ = edit.results_differ and old.contracts.postconditions
    if not (edit.inputs_differ or results_differ):
        return
    calls = _calls(pair, old, new)
    valid = compare_inputs(calls)
    if not pair.answer.found:
        compare_containers(pair, old, new, calls.names)
    if results_differ:
        compare_results(calls, valid)
        if not pair.answer.found:
            compare_wrappers(calls, valid)
