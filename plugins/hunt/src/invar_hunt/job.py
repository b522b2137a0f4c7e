"""The job that hunts in one function."""

import warnings
from functools import partial
from inspect import Parameter
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Outcome, from_plain, read_signature, to_plain
from invar_hunt.crashes import Crashes
from invar_hunt.exports import is_exported
from invar_hunt.guesses import Guess, guesses_for
from invar_hunt.laws import leads_for
from invar_hunt.leads import KIND, LIKELY_LAW, HuntRequest, Lead
from invar_hunt.survey import Tally, confirmed, surveyed
from invar_python import ImportFailure, SearchRequest, findings, isolated, load_module
from invar_python.search import ContractSubject, NotCallable, load_searchers, run_in_copy, subject_of

_MIN_SCORE = 4


def run(payload: dict[str, Any]) -> Any:
    """The findings' `data` has the leads."""
    request = from_plain(payload, HuntRequest)
    load_searchers(request.search)
    try:
        module = load_module(request.search.module)
    except ImportFailure as failure:
        return findings([_skipped(request.search, str(failure))], repeatable=False)
    return isolated(partial(_hunt, module, request))


def _hunt(module: ModuleType, hunt: HuntRequest) -> Any:
    request = hunt.search
    warnings.simplefilter("ignore")
    try:
        subject = subject_of(module, request, may_be_bare=True)
    except NotCallable as reason:
        return findings([_skipped(request, str(reason))])
    if reason_left_out := _why_left_out(subject):
        return findings([_skipped(request, reason_left_out)])

    def tried(guess: Guess) -> Any:
        return to_plain(leads_for(guess, module, subject, hunt))

    guesses = guesses_for(subject)
    leads = [lead for guess in guesses for lead in from_plain(run_in_copy(partial(tried, guess)), list[Lead])]
    crashes = Crashes(subject)
    tally = surveyed(subject, crashes, hunt)
    leads += crashes.leads(confirmed(subject, crashes, tally), tally)
    leads = [lead for lead in leads if lead.score >= _MIN_SCORE or lead.code == LIKELY_LAW]
    return findings([_check(request, tally, leads)], repeatable=not tally.ran_out_of_time, data=leads)


def _why_left_out(subject: ContractSubject) -> str:
    target = subject.target
    parameters = list(read_signature(target.outer).parameters.values())[target.style != "function" :]
    if any(parameter.annotation is Parameter.empty for parameter in parameters):
        return "a parameter has no annotation, so no input is known to be well typed"
    if not is_exported(subject):
        return "it is not exported, so it is reached only through its callers"
    return ""


def _check(request: SearchRequest, tally: Tally, leads: list[Lead]) -> Check:
    if bugs := sum(lead.code != LIKELY_LAW for lead in leads):
        return Check(request.subject, KIND, Outcome.WARNED, detail=f"{bugs} likely bug(s)")
    if tally.stopped:
        return _skipped(request, f"a call was stopped as it tried to {tally.stopped}")
    if tally.found:
        return _skipped(request, f"it raised {min(tally.found)}, with too low a score to report")
    if not tally.passed:
        return _skipped(request, "no generated call returned. Add a doctest with a valid call")
    return Check(request.subject, KIND, Outcome.HELD, Basis.SAMPLED, f"no crash, and {tally.passed} call(s) returned")


def _skipped(request: SearchRequest, reason: str) -> Check:
    return Check(request.subject, KIND, Outcome.SKIPPED, detail=reason)
