"""The outcome of a search that found no counterexample."""

from invar_core import Basis, Outcome, describe_exception
from invar_python.calling.wording import abridged
from invar_python.contracts.readers import library_breach_of
from invar_python.contracts.target import Target
from invar_python.contracts.variety import variety_of
from invar_python.engine.search import Search
from invar_python.engine.searchers import Exploration
from invar_python.engine.trials import Verdict


def outcome_of(
    target: Target, search: Search, exploration: Exploration, starts: int, *, has_yielded: bool = True
) -> tuple[Outcome, Basis | None, str]:
    """`starts` counts the valid inputs that came from doctests, not from a searcher."""
    if reason := _why_unchecked(target, search, exploration):
        return Outcome.UNCHECKED, None, reason
    claims, laziness = exploration.claims, target.laziness
    basis = min(claims, key=list(Basis).index)
    if laziness.is_generator and target.contracts.postconditions and not has_yielded:
        advice = "Add a doctest with a call that yields, or a @strategy"
        return Outcome.UNCHECKED, None, f"no valid input made it yield, so no postcondition was evaluated. {advice}"
    if basis == Basis.PROVED and (
        laziness.is_generator or laziness.returns_iterator or laziness.block or search.too_slow is not None
    ):
        basis = Basis.SEARCHED
    if basis == Basis.PROVED:
        return Outcome.HELD, basis, str(exploration)
    # The solver's inputs each stand for a path, so only a sampler's show how much varied.
    is_sampled = Basis.SAMPLED in claims and Basis.PROVED not in claims
    variety = variety_of(search.shape, search.valid, target.contracts.preconditions, is_sampled=is_sampled)
    if variety.problem:
        return Outcome.UNCHECKED, None, variety.problem
    if variety.from_doctests:
        names = ", ".join(map(str, variety.from_doctests))
        return Outcome.HELD, Basis.EXAMPLES, f"{exploration}; only the doctests gave values for {names}"
    return Outcome.HELD, Basis.EXAMPLES if len(search.valid) <= starts else basis, str(exploration)


def _why_unchecked(target: Target, search: Search, exploration: Exploration) -> str:
    counts, examples = search.counts, search.examples
    if stopped := examples.get(Verdict.STOPPED):
        call = target.call_source(search.shape, stopped.recipe)
        advice = "Move that effect to the shell, or add @skip_property_test with a reason"
        return f"{call} was stopped as it tried to {stopped.trial.effect}. {advice}"
    if search.was_too_slow:
        example = f", such as {abridged(target.call_source(search.shape, search.too_slow))}" if search.too_slow else ""
        return f"too many inputs made it slow{example}. Bound them with @pre or @strategy, or raise timeout_call"
    if exploration.ran_out_of_time:
        return f"the search ran out of time ({exploration})"
    if not search.valid:
        refused = examples.get(Verdict.REFUSED)
        why = f" (one was refused {_refusal(refused.trial.error)[:200]})" if refused and refused.trial.error else ""
        advice = "Check that the precondition can be met, and add a doctest with a valid call or a @strategy"
        return f"no valid input was found{why}. {advice}"
    if not counts[Verdict.PASSED] and target.contracts.postconditions:
        advice = "Add a doctest with a call that returns, or a @strategy"
        return f"every valid input raised a declared exception, so no postcondition was evaluated. {advice}"
    if not exploration.claims:
        return f"no verifier finished ({exploration})"
    return ""


def _refusal(error: BaseException) -> str:
    breach = library_breach_of(error)
    return f"by the {breach.kind} {breach.source}" if breach else f"with {describe_exception(error)}"
