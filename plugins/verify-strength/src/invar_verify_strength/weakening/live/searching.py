"""What the comparisons of inputs, results and states share: the two versions, a search, and its outcome."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from invar_core import Basis, describe_exception
from invar_python import SearchRequest
from invar_python.search import Confinement, Field, Recipe, Trial, Verdict, abridged
from invar_python.versions import Terms, Translation, Versions, search_recipes
from invar_runtime import ContractDefinitionError
from invar_verify_strength.weakening.requests import Answer, ContractEdit

REFUSED, PASSED = Trial(Verdict.REFUSED), Trial(Verdict.PASSED)
_CALL_SECONDS = 0.1
_MAX_SLOW_CALLS = 3


class Rejection(NamedTuple):
    """Why a value was not accepted. `by` is a predicate's text, an annotation or a strategy."""

    kind: str
    by: str
    raised: str = ""

    def trial(self) -> Trial:
        return Trial(Verdict.FOUND, self)

    def __str__(self) -> str:
        return f"the {self.kind} `{self.by}`" + (f", which raises {self.raised}," if self.raised else "")


class Incomparable(Exception):
    """The text says why the versions cannot be compared."""


def rejection(kind: str, clauses: Iterable[Any], accepts: Callable[[Any], object]) -> Rejection | None:
    """A predicate that raises rejects. Raises whatever tells more of the comparison than of the value."""
    for clause in clauses:
        try:
            if not accepts(clause):
                return Rejection(kind, clause.source)
        except (OverflowError, RecursionError, MemoryError, NameError, ImportError, ContractDefinitionError):
            raise
        except Exception as error:
            if isinstance(error, AttributeError) and type(error.obj).__module__ != "builtins":
                raise
            return Rejection(kind, clause.source, type(error).__name__)
    return None


def refusal(terms: Terms, arguments: dict[str, Any]) -> Rejection | None:
    return rejection("precondition", terms.contracts.preconditions, lambda clause: clause.holds(arguments))


class VersionPair:
    """Both versions of one contract, in one process. `forward` takes the base's values to today, and `back` returns."""

    def __init__(self, versions: Versions, edit: ContractEdit, request: SearchRequest) -> None:
        old, new = versions.modules(earlier=True), versions.modules(earlier=False)
        self.forward, self.back = Translation(old, new), Translation(new, old, lends_members=True)
        self.answer, self.runs_body = Answer(), edit.runs_body
        self.enter = versions.use
        self._imports_late, self._request = edit.imports_late, request

    def turn_to(self, *, earlier: bool) -> None:
        """As `enter`, for a search: it slows a solver down, and only code that imports as it runs needs it."""
        if self._imports_late:
            self.enter(earlier=earlier)

    def attempted(self, calls: Iterable[Callable[[], Any]]) -> list[Any]:
        """What those calls give that return soon, and have no side effect."""
        results: list[Any] = []
        confinement, slow = Confinement(), 0

        def work() -> Trial:
            try:
                results.append(call())
            except (Exception, SystemExit):
                return REFUSED
            return PASSED

        with confinement.running():
            for call in calls:  # noqa: B007
                slow += confinement.run(work, _CALL_SECONDS, "").verdict == Verdict.EXHAUSTED
                if slow > _MAX_SLOW_CALLS:
                    break
        return results

    def search(
        self,
        what: str,
        parts: Sequence[Field],
        judge: Callable[[Recipe], Trial],
        code: Iterable[Any],
        starts: Iterable[Recipe],
    ) -> tuple[tuple[Recipe, Rejection] | None, list[Recipe]]:
        """The witness if there is one, and the valid recipes. Raises `Incomparable`."""

        def condition(recipe: Recipe) -> Trial:
            try:
                return judge(recipe)
            except MemoryError:
                raise
            except (Exception, SystemExit) as error:
                return Trial(Verdict.REFUSED, error=error)

        self.enter(earlier=False)
        search, exploration = search_recipes(parts, condition, code, starts, self._request)
        if (found := search.found) and found.trial.verdict == Verdict.FOUND:
            return (found.recipe, found.trial.evidence), search.valid
        if found or search.was_too_slow or exploration.ran_out_of_time:
            self.answer.is_repeatable = False
            is_flaky = found and found.trial.verdict != Verdict.EXHAUSTED
            raise Incomparable(f"a predicate {'changed its mind about' if is_flaky else 'was too slow on'} some {what}")
        if stopped := search.examples.get(Verdict.STOPPED):
            raise Incomparable(f"a predicate or constructor was stopped as it tried to {stopped.trial.effect}")
        if not (search.valid and exploration.claims):
            refused = search.examples.get(Verdict.REFUSED)
            why = (
                f" (one gave {abridged(describe_exception(refused.trial.error))})"
                if refused and refused.trial.error
                else ""
            )
            raise Incomparable(
                f"no {what} were found that both versions can judge{why}. Add a doctest with a valid call"
            )
        # Values cross between the versions outside the solver's sight, so nothing here counts as a proof.
        basis = Basis.SEARCHED if exploration.claims & {Basis.PROVED, Basis.SEARCHED} else Basis.SAMPLED
        self.answer.efforts[f"{len(search.valid)} {what}"] = basis
        return None, search.valid
