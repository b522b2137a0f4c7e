"""What contracts say of a difference: one that the old version breaks and the new one keeps declares it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from invar_core import read_signature
from invar_python.search import Candidate, Recipe, Search, Trial, Verdict, breach_of
from invar_python.versions import ClassTerms, Translation
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.sides import Call, Side, Unbuilt


def is_repair(pair: Pair, before: Call, after: Call) -> bool:
    """Whether the old call ended in an exception that a contract forbids, and the new one returns."""
    if before.error is None or after.error is not None:
        return False
    contracts, declared = pair.new.subject.target.contracts, tuple(pair.old.subject.target.contracts.raises)
    has_contract = bool(contracts.preconditions or contracts.postconditions)
    return bool(breach_of(before.error)) or (has_contract and not isinstance(before.error, declared))


def is_newly_promised(pair: Pair, starts: Iterable[Recipe]) -> bool:
    """Whether some old call breaks a promise that is new today, and that the new call keeps."""
    if _promises(pair.new) <= _promises(pair.old):
        return False

    def tells_apart(candidate: Candidate) -> Trial:
        with suppress(Unbuilt):
            before, after = pair.old.call(candidate.recipe), pair.new.call(candidate.recipe)
            if before.error is None and after.error is None:
                is_broken = _breaks(before, pair.new, pair.forward, candidate.recipe)
                return Trial(Verdict.FOUND if is_broken else Verdict.PASSED)
        return Trial(Verdict.REFUSED)

    search = Search(pair.shape, tells_apart, pair.constants, pair.lead.subject.budget)
    with search.running():
        pair.lead.subject.explore(search, {"a known input": starts})
    return bool(search.found and search.found.trial.verdict == Verdict.FOUND)


def is_newly_allowed(pair: Pair, recipe: Recipe, after: Call) -> bool:
    """Whether the new call breaks a promise that was given up."""
    return not _promises(pair.old) <= _promises(pair.new) and _breaks(after, pair.old, pair.back, recipe)


def _promises(side: Side) -> set[str]:
    return {clause.source for clause in (*side.subject.target.contracts.postconditions, *_invariants(side))}


def _invariants(side: Side) -> list[Any]:
    owner = side.subject.target.owner
    return ClassTerms(owner).invariants if owner else []


def _breaks(call: Call, judge: Side, translation: Translation, recipe: Recipe) -> bool:
    """Whether the other version's call breaks the postconditions or the invariants of the `judge`."""
    judge.enter()
    target, behaviour = judge.subject.target, call.behaviour
    with suppress(Exception):  # its clauses do not fit the other version's values
        parameters = read_signature(target.body).parameters.values()
        defaults = {given.name: given.default for given in parameters if given.default is not given.empty}
        arguments = defaults | judge.named(judge.shape.values(recipe))
        results = translation.value(behaviour.result if target.laziness.is_generator else [behaviour.result])
        left = translation.value(call.arguments)
        own = judge.call(recipe).behaviour.result
        own = own if target.laziness.is_generator else [own]
        for clause in () if target.style == "constructor" else target.contracts.postconditions:
            # A clause may read what the call does to its arguments, and then it refuses the judge's own result too.
            if all(map(clause.expects(arguments), own)) and not all(map(clause.expects(arguments), results)):
                return True
        instances = (value for value in (*results, *left.values()) if type(value) is target.owner)
        return not all(clause.holds({"self": value}) for value in instances for clause in _invariants(judge))
    return False
