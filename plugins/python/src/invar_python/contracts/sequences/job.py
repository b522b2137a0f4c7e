"""The job that verifies one class's invariant."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from invar_core import Basis, Outcome, describe_exception, from_plain
from invar_python.calling.callee import NotCallable, Skipped, find_class
from invar_python.contracts import readers
from invar_python.contracts.requests import ContractRequest
from invar_python.contracts.sequences.condition import Broken, InvariantBreaks
from invar_python.contracts.sequences.evidence import expressions, issue_for, sequence_text
from invar_python.contracts.sequences.steps import MAX_STEPS, usage_of
from invar_python.contracts.target import NoContract
from invar_python.contracts.variety import variety_of
from invar_python.contracts.verification import Verification
from invar_python.engine.inputs.constants import constants_of
from invar_python.engine.inputs.recipes import encode
from invar_python.engine.inputs.shapes import Recipe
from invar_python.engine.search import Example, Search
from invar_python.engine.searchers import Exploration, explore
from invar_python.engine.trials import Trial, Verdict
from invar_python.jobs import SearchRequest
from invar_runtime.inspection import invariants_of

_MAX_SHORTENINGS = 4


def verify(payload: dict[str, Any]) -> Any:
    request = from_plain(payload, ContractRequest)
    verification = _OfClass(request)
    if request.incidents:
        reason = f"a sequence of calls stopped its worker: {request.incidents[-1].error}"
        return verification.settled(Outcome.UNCHECKED, reason, repeatable=False)
    return verification.run()


class _OfClass(Verification):
    def _search(self, module: ModuleType) -> Any:
        cls = find_class(module, self._function.name)
        clauses = _clauses_of(cls, self._request)
        _require_checkable(cls, clauses)
        sequences = _SequenceSearch(module, cls, clauses, self._request)
        search, result = sequences.run(MAX_STEPS, list(sequences.usage.openings()))
        if search.found:
            found = sequences.shortest(search.found)
            issue = issue_for(
                self._subject, self._place, sequences.written(found.recipe), found, search.budget.call_seconds
            )
            self._saved.add(self._subject, "\n".join(issue.evidence["sequence"]))
            return self.refuted(result.finder, issue, found)
        if reason := sequences.why_unchecked(search, result):
            return self.settled(Outcome.UNCHECKED, reason, repeatable=not result.ran_out_of_time)
        basis = Basis.SEARCHED if result.claims & {Basis.SEARCHED, Basis.PROVED} else Basis.SAMPLED
        inputs = list(map(encode, search.valid)) if self._wants_inputs else None
        return self.settled(Outcome.HELD, f"sequences of calls; {result}", basis=basis, data=inputs)

    def _pasted(self, module: ModuleType, calls: list[str]) -> Callable[[], Trial]:
        cls = find_class(module, self._function.name)
        return InvariantBreaks(cls, _clauses_of(cls, self._request), ()).pasted(calls, vars(module))


def _require_checkable(cls: type, clauses: list[Any]) -> None:
    if reason := readers.missing_plugin(cls):
        raise NotCallable(reason)
    if not clauses:
        raise NoContract("no invariant can be reached on it. Switch contracts on, or install its library's plugin")
    if (skipped := vars(cls).get("__invar_skip_property_test__")) is not None:
        raise Skipped(f"@skip_property_test: {skipped}".removesuffix(": "))
    if inspect.isabstract(cls) or getattr(cls, "_is_protocol", False):
        raise Skipped("it is abstract, so its subclasses are checked in its place")
    if problems := [clause.problem for clause in clauses if getattr(clause, "problem", "")]:
        raise NotCallable("; ".join(problems))


def sequences_of(module: ModuleType, request: SearchRequest) -> Callable[[Recipe], Trial]:
    """Replays the inputs of a class's check. Raises `NotCallable`."""
    cls = find_class(module, request.function.name)
    sequences = _SequenceSearch(module, cls, _clauses_of(cls, request), request)
    return sequences.search(MAX_STEPS).evaluate


def _clauses_of(cls: type, request: SearchRequest) -> list[Any]:
    readers.readers_in_use(request.libraries)
    return [*invariants_of(cls), *readers.invariants_of(cls)]


class _SequenceSearch:
    def __init__(self, module: ModuleType, cls: type, clauses: list[Any], request: SearchRequest) -> None:
        self._module, self._cls, self._searchers = module, cls, request.searchers
        self._budget = request.budget
        self._constants = constants_of([cls, *(clause.predicate for clause in clauses)])
        self.usage = usage_of(module, cls, self._constants, self._budget.seed)
        self._members = [step.factory for step in self.usage.steps]
        self._condition = InvariantBreaks(cls, clauses, self._members)

    def search(self, max_steps: int) -> Search:
        return Search(self.usage.shape(max_steps), self._condition, self._constants, self._budget)

    def run(self, max_steps: int, starts: list[Recipe]) -> tuple[Search, Exploration]:
        search = self.search(max_steps)
        with search.running():
            return search, explore(search, {"a repeated call": starts}, self._searchers)

    def shortest(self, found: Example) -> Example:
        """Shrinking only drops calls. Other arguments or methods may do with fewer, so search again below each find."""
        for _ in range(_MAX_SHORTENINGS):
            start, steps = found.recipe
            if not steps or not isinstance(found.trial.error, Broken):
                break
            starts = [(start, steps[:index] + steps[index + 1 :]) for index in range(len(steps))]
            shorter = self.run(len(steps) - 1, starts)[0].found
            if not (shorter and isinstance(shorter.trial.error, Broken)):
                break
            found = shorter
        return found

    def written(self, recipe: Recipe) -> list[str]:
        return expressions(self._module, self._cls, self.usage, recipe)

    def why_unchecked(self, search: Search, result: Exploration) -> str:
        advice = "Add a doctest with a valid call, a @strategy, or @skip_property_test with a reason"
        if stopped := search.examples.get(Verdict.STOPPED):
            effect = f"{sequence_text(self.written(stopped.recipe))} was stopped as it tried to {stopped.trial.effect}"
            return f"{effect}. Move that effect to the shell, or give the method @skip_property_test with a reason"
        if search.was_too_slow or result.ran_out_of_time:
            return "too many sequences of calls were slow. Bound the arguments with @pre or @strategy"
        if not search.valid:
            refused = search.examples.get(Verdict.REFUSED)
            error = refused.trial.error if refused else None
            why = f" (one was refused with {describe_exception(error)[:200]})" if error else ""
            return f"no valid arguments were found for its constructor{why}. {advice}"
        if unreached := [
            member.name for member in self._members if member.may_change and member.name not in self._condition.returned
        ]:
            return f"no call of {', '.join(unreached)} returned, so the invariant was never checked after it. {advice}"
        # A solver follows only a call or two, so it cannot stand in for a sampler that failed.
        claims = {effort.basis for effort in result.efforts.values()}
        if Basis.SAMPLED not in claims and None in claims:
            return f"the search did not finish ({result})"
        # The last call of a sequence may be refused, so valid sequences cannot show which arguments were accepted.
        return variety_of(search.shape, search.valid, (), is_sampled=False).problem
