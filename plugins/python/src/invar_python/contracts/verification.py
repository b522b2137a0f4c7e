"""What the check of a function's contract and that of a class's invariant have in common."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any

from attrs import evolve

from invar_core import Basis, Check, Issue, Location, Outcome, Report, from_plain, to_plain
from invar_python.calling.callee import NotCallable, Skipped
from invar_python.confinement.isolation import isolated
from invar_python.confinement.loading import ImportFailure, findings, load_module
from invar_python.contracts.condition import Fault, Violation
from invar_python.contracts.replay import Replay
from invar_python.contracts.requests import ContractRequest
from invar_python.contracts.saved import SavedCounterexamples
from invar_python.contracts.target import NoContract, SwitchedOff
from invar_python.engine.inputs.recipes import encode
from invar_python.engine.search import Example
from invar_python.engine.searchers import load_searchers
from invar_python.engine.trials import Trial, Verdict
from invar_python.jobs import Findings


class Verification(ABC):
    """The search runs in one copy of the worker, and its counterexample again in another, from the printed text.

    The second has none of the state that the search's calls left behind, so it shows what pasting the call will.
    """

    def __init__(self, request: ContractRequest) -> None:
        self._incidents, self._wants_inputs = request.incidents, request.wants_inputs
        self._request = request.search
        self._function = request.search.function
        self._place = Location(request.search.module.path, self._function.line, 1)
        self._subject = request.search.subject
        self._saved = SavedCounterexamples.for_job(request.search)

    def run(self) -> Any:
        load_searchers(self._request)
        try:
            module = load_module(self._request.module)
        except ImportFailure as failure:
            return self.settled(Outcome.UNCHECKED, str(failure), repeatable=False)
        result = from_plain(isolated(lambda: self._verdict(module)), Findings)
        return to_plain(self._replayed(module, result) if isinstance(result.data, dict) else result)

    def refuted(self, finder: str, issue: Issue, found: Example) -> Any:
        """Their data is what it takes to replay the counterexample, unless it hangs or ends the process."""
        replay = None
        if found.trial.verdict == Verdict.FOUND and found.trial.evidence != Violation(Fault.PROCESS_ENDED):
            calls = issue.evidence.get("sequence") or [
                issue.evidence[key] for key in ("call", "equation") if key in issue.evidence
            ]
            replay = Replay(calls=calls, violation=str(found.trial.evidence), recipe=encode(found.recipe))
        return self.settled(Outcome.VIOLATED, f"refuted by {finder}", issue, data=replay)

    def settled(self, outcome: Outcome, detail: str, *issues: Issue, basis: Basis | None = None, **options: Any) -> Any:
        return findings([Check(self._subject, "contract", outcome, basis, detail)], issues, **options)

    def _verdict(self, module: ModuleType) -> Any:
        warnings.simplefilter("ignore")
        try:
            return self._search(module)
        except Skipped as reason:
            return self.settled(Outcome.SKIPPED, str(reason))
        except NoContract as error:
            return self.settled(Outcome.UNCHECKED, str(error)) if self._function.is_certain else findings([])
        except NotCallable as error:
            return self.settled(Outcome.UNCHECKED, str(error), repeatable=not isinstance(error, SwitchedOff))

    def _replayed(self, module: ModuleType, result: Findings) -> Findings:
        replay, report = from_plain(result.data, Replay), Report.from_dict(result.report)

        def difference() -> str:
            warnings.simplefilter("ignore")
            return replay.difference(self._pasted(module, replay.calls), self._request.budget.call_seconds)

        if report.issues and (instead := isolated(difference)):
            message = f"{report.issues[0].message}. Run a second time, alone and from this text, it {instead}"
            report = evolve(report, issues=(evolve(report.issues[0], message=message),))
        return evolve(result, report=report.to_dict(), data=None)

    @abstractmethod
    def _pasted(self, module: ModuleType, calls: list[str]) -> Callable[[], Trial]:
        """What runs and judges the printed calls."""

    @abstractmethod
    def _search(self, module: ModuleType) -> Any:
        """The job's findings. It may raise any kind of `NotCallable` instead."""
