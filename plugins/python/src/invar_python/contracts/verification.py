"""What the check of a function's contract and that of a class's invariant have in common."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Issue, Location, Outcome
from invar_python.confinement.isolation import isolated
from invar_python.confinement.loading import ImportFailure, findings, load_module
from invar_python.contracts.replay import difference, signature_of
from invar_python.contracts.saved import Kept
from invar_python.contracts.subject import load_searchers
from invar_python.contracts.target import NoContract, NotCallable, Skipped, SwitchedOff
from invar_python.engine.inputs.recipes import encode
from invar_python.engine.search import Budget, Example
from invar_python.engine.trials import Trial, Verdict


class Verification(ABC):
    """`payload` is that of `GuardRun.search_job`."""

    def __init__(self, payload: dict[str, Any]) -> None:
        self._payload = payload
        self._function = payload["function"]
        self._place = Location(payload["module"]["path"], self._function["line"], 1)
        self._subject = f"{self._place.file}::{self._function['name']}"
        self._kept = Kept.of_job(payload)

    def run(self) -> Any:
        load_searchers(self._payload)
        try:
            module = load_module(self._payload["module"])
        except ImportFailure as failure:
            return self.settled(Outcome.UNCHECKED, str(failure), repeatable=False)
        result = isolated(lambda: self._verdict(module))
        # A second copy of the worker has none of the state that the search's calls left behind.
        if (replay := result.pop("replay", None)) and (instead := isolated(lambda: self._difference(module, replay))):
            result["report"]["issues"][0]["message"] += f". Run a second time, alone and from this text, it {instead}"
        return result

    def refuted(self, finder: str, issue: Issue, found: Example) -> Any:
        """With what it takes to replay the counterexample, unless it hangs or ends the process."""
        result = self.settled(Outcome.VIOLATED, f"refuted by {finder}", issue)
        if found.trial.verdict == Verdict.FOUND and found.trial.kind != ("death",):
            calls = issue.evidence.get("sequence") or [issue.evidence["call"]]
            result["replay"] = {"calls": calls, "signature": signature_of(found.trial), "recipe": encode(found.recipe)}
        return result

    def settled(self, outcome: Outcome, detail: str, *issues: Issue, basis: Basis | None = None, **options: Any) -> Any:
        return findings([Check(self._subject, "contract", outcome, basis, detail)], issues, **options)

    def _verdict(self, module: ModuleType) -> Any:
        warnings.simplefilter("ignore")
        try:
            return self._search(module)
        except Skipped as reason:
            return self.settled(Outcome.SKIPPED, str(reason))
        except NoContract as error:
            return self.settled(Outcome.UNCHECKED, str(error)) if self._function["is_certain"] else findings([])
        except NotCallable as error:
            return self.settled(Outcome.UNCHECKED, str(error), repeatable=not isinstance(error, SwitchedOff))

    def _difference(self, module: ModuleType, replay: dict[str, Any]) -> str:
        warnings.simplefilter("ignore")
        return difference(self._pasted(module, replay["calls"]), replay, Budget(**self._payload["budget"]))

    @abstractmethod
    def _pasted(self, module: ModuleType, calls: list[str]) -> Callable[[], Trial]:
        """What runs and judges the printed calls."""

    @abstractmethod
    def _search(self, module: ModuleType) -> Any:
        """The job's findings. It may raise any kind of `NotCallable` instead."""
