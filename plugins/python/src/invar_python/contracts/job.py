"""The job that verifies one function's contract."""

import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from invar_core import Basis, Cache, Check, Issue, Location, Outcome, Remediation, Report, Severity, resolve
from invar_python.contracts.arguments import arguments_shape
from invar_python.contracts.condition import ContractBreaks
from invar_python.contracts.evidence import call_source, issue_for, replays
from invar_python.contracts.examples import EXAMPLES_NOTE, Observed, observe_doctests
from invar_python.contracts.target import NoContract, NotCallable, Target, find_target
from invar_python.contracts.verdict import outcome_of
from invar_python.harness.hunt import Hunt, hunt
from invar_python.harness.isolation import isolated
from invar_python.harness.loading import ImportFailure, findings, load_module
from invar_python.harness.search import PATIENT, Budget, Example, Search, SearchOver
from invar_python.harness.trials import Trial, Verdict
from invar_python.inputs.constants import constants_of
from invar_python.inputs.recipes import decode, encode, recipe_of_arguments
from invar_python.inputs.shapes import Recipe

_KEPT_FORMAT = "1"
_MAX_KEPT = 10


def verify(payload: dict[str, Any]) -> Any:
    # Imported before the project's folders can shadow them, and before this worker is copied.
    for address in payload["searchers"].values():
        with suppress(Exception):
            resolve(address)
    Report().to_dict()
    verification = _Verification(payload)
    try:
        module = load_module(payload["module"])
    except ImportFailure as failure:
        return verification.settled(Outcome.UNCHECKED, str(failure), repeatable=False)
    return isolated(lambda: verification.run(module))


class _Verification:
    def __init__(self, payload: dict[str, Any]) -> None:
        self._payload = payload
        self._function = payload["function"]
        self._place = Location(payload["module"]["path"], self._function["line"], 1)
        self._subject = f"{self._place.file}::{self._function['name']}"
        self._kept = Cache(Path(payload["kept_in"]).absolute() if payload["kept_in"] else None)

    def settled(
        self, outcome: Outcome, detail: str, *issues: Issue, basis: Basis | None = None, repeatable: bool = True
    ) -> Any:
        return findings([Check(self._subject, "contract", outcome, basis, detail)], issues, repeatable=repeatable)

    def run(self, module: ModuleType) -> Any:
        warnings.simplefilter("ignore")
        try:
            target = find_target(module, self._function["name"], self._function["line"])
            if (reason := target.marker("__invar_skip_property_test__")) is not None:
                return self.settled(Outcome.SKIPPED, f"@skip_property_test: {reason}".removesuffix(": "))
            if target.marker("__isabstractmethod__") or getattr(target.owner, "_is_protocol", False):
                return self.settled(Outcome.SKIPPED, "it is abstract, so it has no body to check")
            if target.contracts.problems:
                return self.settled(Outcome.UNCHECKED, "; ".join(target.contracts.problems))
            return self._search(target)
        except NoContract as error:
            return self.settled(Outcome.UNCHECKED, str(error)) if self._function["is_certain"] else findings([])
        except NotCallable as error:
            return self.settled(Outcome.UNCHECKED, str(error))

    def _search(self, target: Target) -> Any:
        incidents = [each for each in self._payload["incidents"] if each["note"] != EXAMPLES_NOTE]
        observed = observe_doctests(target) if incidents == self._payload["incidents"] else Observed()
        budget = Budget(**self._payload["budget"])
        constants = constants_of([target.outer, target.owner, *_annotated_classes(target)])
        shape = arguments_shape(target, observed.calls, constants, budget.seed)
        condition = ContractBreaks(target, shape, constants.names)
        search = Search(shape, condition, constants, budget)
        examples = [recipe_of_arguments(shape, call, observed.constructions) for call in observed.calls]
        kept: list[str] = self._kept.get(self._subject, _KEPT_FORMAT) or []
        with search.running():
            result = _resume(search, incidents) or hunt(
                search, {"a kept input": map(decode, kept), "a doctest's input": examples}, self._payload["searchers"]
            )
            found = search.found
            is_concrete = found is not None and found.trial.verdict == Verdict.FOUND and found.trial.kind != ("death",)
            is_repeatable = not (found and is_concrete) or replays(search, condition, target, found)
        if found:
            self._kept.put(self._subject, _KEPT_FORMAT, list(dict.fromkeys([encode(found.recipe), *kept]))[:_MAX_KEPT])
            issue = issue_for(target, search, found, self._place, is_repeatable=is_repeatable)
            return self.settled(Outcome.VIOLATED, f"refuted by {result.finder}", issue)
        starts = sum(recipe in search.valid for recipe in dict.fromkeys(examples))
        outcome, basis, detail = outcome_of(target, search, result, starts)
        issues = [self._slow_warning(target, search, search.too_slow)] if search.too_slow is not None else []
        is_timed = any(effort.ran_out_of_time for effort in result.efforts.values())
        return self.settled(outcome, detail, *issues, basis=basis, repeatable=not is_timed)

    def _slow_warning(self, target: Target, search: Search, recipe: Recipe) -> Issue:
        call = call_source(target, search.shape, recipe)
        message = f"{call} is slow, so numbers and lengths above {search.ceiling} were left out of the search"
        bound = Remediation("ADD_PRECONDITION", "Give the input an upper bound in @pre.")
        return Issue("unbounded_input", Severity.WARN, self._subject, message, self._place, {"input": call}, (bound,))


def _annotated_classes(target: Target) -> list[Any]:
    """Their constructors hold the constants that valid objects are made of."""
    annotations = getattr(target.contracts.function, "__annotations__", {}).values()
    return [
        vars(target.module).get(each) if isinstance(each, str) else each
        for each in annotations
        if isinstance(each, str | type)
    ]


def _resume(search: Search, incidents: list[dict[str, Any]]) -> Hunt | None:
    """Take up a search whose worker was lost in a call. None if the search is to go on."""
    if not incidents:
        return None
    incident = incidents[-1]
    try:
        recipe = decode(incident["note"].split(" ", 2)[2])
    except ValueError:
        raise NotCallable(f"a very large input stopped its worker: {incident['error']}. Bound it in @pre") from None
    with suppress(SearchOver):
        if incident["is_death"]:
            search.found = Example(recipe, Trial(Verdict.FOUND, ("death",), RuntimeError(incident["error"])))
        elif incident["note"].startswith(PATIENT):
            search.found = Example(recipe, Trial(Verdict.EXHAUSTED))
        else:
            search.record(recipe, Trial(Verdict.EXHAUSTED))
    return Hunt(finder="a generated input") if search.found else None
