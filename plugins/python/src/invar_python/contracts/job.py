"""The job that verifies one function's contract."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from invar_core import Basis, Issue, Outcome, Remediation, Severity, describe_exception, from_plain
from invar_python.calling.callee import NotCallable
from invar_python.contracts.aliasing import refuted_by_aliasing
from invar_python.contracts.condition import ContractBreaks, Fault, Violation, caller_of
from invar_python.contracts.evidence import NARROWER_PRE, forbidden_effect, issue_for, pasted, pasted_equation
from invar_python.contracts.laws.condition import LawsBreak
from invar_python.contracts.library_examples import failed_example
from invar_python.contracts.reach import leaves_lines_unreached
from invar_python.contracts.readers import readers_in_use
from invar_python.contracts.requests import LINES_UNREACHED, ContractRequest, Incident
from invar_python.contracts.subject import subject_of
from invar_python.contracts.target import Target, find_target
from invar_python.contracts.verdict import outcome_of
from invar_python.contracts.verification import Verification
from invar_python.engine.inputs.constants import constants_of
from invar_python.engine.inputs.recipes import decode, encode
from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.engine.search import Example, Search, SearchOver
from invar_python.engine.searchers import Exploration
from invar_python.engine.trials import Trial, Verdict
from invar_python.notes import EXAMPLES_NOTE, PATIENT_CALL


def verify(payload: dict[str, Any]) -> Any:
    return _OfFunction(from_plain(payload, ContractRequest)).run()


class _OfFunction(Verification):
    def _search(self, module: ModuleType) -> Any:
        incidents = [incident for incident in self._incidents if incident.note.activity != EXAMPLES_NOTE]
        subject = subject_of(module, self._request, runs_doctests=len(incidents) == len(self._incidents))
        target, examples = subject.target, subject.examples
        search = subject.search(subject.breaks)
        saved = self._saved.of(self._subject)
        with search.running():
            result = _resume(search, incidents) or subject.explore(
                search, {"a kept input": map(decode, saved), "a doctest's input": examples}
            )
            found = search.found
            failed = None if found else failed_example(target, search)
        if found:
            self._saved.add(self._subject, encode(found.recipe))
            return self.refuted(result.finder, issue_for(target, search, found, self._place), found)
        if (aliased := refuted_by_aliasing(subject, search.valid)) and aliased.found:
            issue = issue_for(target, aliased, aliased.found, self._place)
            return self.refuted("one object for two parameters", issue, aliased.found)
        if failed:
            return self._example_outcome(*failed)
        if target.switched_off:
            return self.settled(Outcome.UNCHECKED, target.switched_off, repeatable=False)
        if effect := forbidden_effect(target, search, self._place):
            return self.settled(Outcome.VIOLATED, "refuted by a call with a side effect", effect)
        starts = sum(recipe in search.valid for recipe in dict.fromkeys(examples))
        has_yielded = subject.caller.consumer.has_yielded
        outcome, basis, detail = outcome_of(target, search, result, starts, has_yielded=has_yielded)
        if basis and isinstance(laws := subject.breaks, LawsBreak):
            if laws.why_untested:
                return self.settled(Outcome.UNCHECKED, laws.why_untested)
            detail = f"{detail}; {laws}"
        if basis in (Basis.SAMPLED, Basis.SEARCHED) and (code := getattr(target.body, "__code__", None)):
            with search.running():
                detail += LINES_UNREACHED * leaves_lines_unreached(search, code)
        issues = [self._slow_warning(target, search, search.too_slow)] if search.too_slow is not None else []
        inputs = list(map(encode, search.valid)) if basis and self._wants_inputs else None
        return self.settled(outcome, detail, *issues, basis=basis, repeatable=not result.ran_out_of_time, data=inputs)

    def _pasted(self, module: ModuleType, calls: list[str]) -> Callable[[], Trial]:
        readers_in_use(self._request.libraries)
        target = find_target(module, self._function.name, self._function.line)
        caller = caller_of(target, constants_of([target.outer, target.owner]).names)
        if calls[1:]:
            return partial(pasted_equation, calls[1], caller, target)
        return partial(pasted, calls[0], ContractBreaks(target, Record(()), caller), target)

    def _example_outcome(self, source: str, trial: Trial) -> Any:
        if trial.verdict != Verdict.FOUND:
            return self.settled(Outcome.UNCHECKED, f"in its example {source}, {trial.verdict.value}", repeatable=False)
        message = f"the example {source} {f'raised {describe_exception(trial.error)}' if trial.error else 'is false'}"
        fix = Remediation("FIX_IMPLEMENTATION", "Fix the function, or the example if that is what is wrong.")
        issue = Issue(
            "example_failed", Severity.BLOCK, self._subject, message, self._place, {"example": source}, (fix,)
        )
        return self.settled(Outcome.VIOLATED, "refuted by an example", issue)

    def _slow_warning(self, target: Target, search: Search, recipe: Recipe) -> Issue:
        call = target.call_source(search.shape, recipe)
        message = f"{call} is slow, so numbers and lengths above {search.ceiling} were left out of the search"
        bound = Remediation("ADD_PRECONDITION", "Give the input an upper bound in @pre.").needing_acceptance(
            NARROWER_PRE
        )
        return Issue("unbounded_input", Severity.WARN, self._subject, message, self._place, {"input": call}, (bound,))


def _resume(search: Search, incidents: list[Incident]) -> Exploration | None:
    """Take up a search whose worker was lost in a call. None if the search is to go on."""
    if not incidents:
        return None
    incident = incidents[-1]
    try:
        recipe = decode(incident.note.detail)
    except ValueError:
        raise NotCallable(f"a very large input stopped its worker: {incident.error}. Bound it in @pre") from None
    with suppress(SearchOver):
        if incident.is_death:
            search.found = Example(recipe, Violation(Fault.PROCESS_ENDED).found(RuntimeError(incident.error)))
        elif incident.note.activity == PATIENT_CALL:
            search.found = Example(recipe, Trial(Verdict.EXHAUSTED))
        else:
            search.record(recipe, Trial(Verdict.EXHAUSTED))
    return Exploration(finder="a generated input") if search.found else None
