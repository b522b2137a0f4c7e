"""Comparing one function: search in one copy of the worker, and replay what was found in another."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from attrs import evolve, frozen

from invar_core import Basis, from_plain, to_plain
from invar_python.search import Recipe, Trial, Verdict, decode, encode, run_in_copy
from invar_verify_behaviour.live.contracts import is_newly_promised, is_repair
from invar_verify_behaviour.live.judging import Rank
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.searching import DifferenceSearch, Find, run_watched
from invar_verify_behaviour.live.sides import Unbuilt
from invar_verify_behaviour.live.tracing import Reach
from invar_verify_behaviour.live.witness import doctest_for, hanging_witness, witness_of
from invar_verify_behaviour.requests import Answer, Witness

_MAX_NAMED = 5


@frozen
class _Found:
    recipe: str
    cause: str
    hangs: bool
    is_by_keyword: bool = False


@frozen
class _Searched:
    """`finds` come with the best first. `answer` is for when none of them can be replayed."""

    finds: list[_Found]
    answer: Answer


def answer_for(pair: Pair) -> Answer:
    searched = from_plain(run_in_copy(lambda: to_plain(_search(pair))), _Searched)
    for found in searched.finds:
        # Without the state that the search's calls left behind, as when someone pastes the call.
        if witness := run_in_copy(partial(_replayed, pair, found)):
            return Answer(witness=from_plain(witness, Witness), is_repeatable=not found.hangs)
    return searched.answer


def _search(pair: Pair) -> _Searched:
    search = DifferenceSearch(pair)
    with search.running():
        exploration = pair.lead.subject.explore(search, {"a known input": pair.starts})
        if finds := [find for find in search.finds[::-1] if _stands(search, find)]:
            detail = "the versions differed only after other calls, so its result depends on state that it keeps"
            return _Searched(
                [_Found(encode(find.recipe), find.cause, find.hangs) for find in finds], Answer(detail=detail)
            )
        basis = Basis.SEARCHED if exploration.claims & {Basis.PROVED, Basis.SEARCHED} else Basis.SAMPLED
        is_repeatable = not (exploration.ran_out_of_time or search.slow)
        answer = _without_a_find(search, basis)
        answer = evolve(answer, is_repeatable=is_repeatable, is_reordered=search.is_reordered)
        return _Searched(list(islice(_calls_by_keyword(search), 1)), answer)


def _calls_by_keyword(search: DifferenceSearch) -> Iterator[_Found]:
    """The search passes arguments by position or by each version's own names, so it cannot see a renaming."""
    if not (found := search.pair.by_keyword()):
        return
    pair, lost = found
    for recipe in sorted(search.valid, key=lambda recipe: len(encode(recipe))):
        before = search.watched(partial(_old_call, pair, recipe), "").evidence
        if before and before.error is None and lost & before.arguments.keys():
            yield _Found(encode(recipe), pair.request.search.subject, hangs=False, is_by_keyword=True)


def _old_call(pair: Pair, recipe: Recipe) -> Trial:
    with suppress(Unbuilt):
        return Trial(Verdict.PASSED, pair.old.call(recipe))
    return Trial(Verdict.REFUSED)


def _stands(search: DifferenceSearch, find: Find) -> bool:
    """Only at the end is it known whether another exception is new."""
    return find.score.rank != Rank.EXCEPTION_TYPE or bool(search.confirmed(find.recipe))


def _without_a_find(search: DifferenceSearch, basis: Basis) -> Answer:
    if stopped := search.examples.get(Verdict.STOPPED):
        return Answer(detail=f"it was stopped as it tried to {stopped.trial.effect}")
    count, varies = len(search.valid), search.varying.pop("", 0)
    if varies > count:
        return Answer(detail="what it does varies from call to call, as with the time, ids, chance or a set's order")
    if not count:
        why = "it was too slow" if search.slow else "no input was found that it takes"
        return Answer(detail=f"{why}. Add a test or a doctest that calls it")
    reaches = _reaches(search)
    inputs = f"{count} input{'s' * (count != 1)}{' of guessed types' * search.pair.is_guessed}"
    # For a caller, the lines are those of the functions that it calls, which have checks of their own.
    is_edited = any(edited.subject == search.pair.request.search.subject for edited in search.pair.request.edited)
    left, total = (sum(numbers) for numbers in zip(*((reach.left, reach.count) for reach in reaches), strict=True))
    if left and (is_edited or left == total):
        return Answer(detail=f"no difference on {inputs}, but none reached {_missing(*reaches)}. Add a test that does")
    detail = f"no difference on {inputs}"
    detail += f", which reached {'some of ' * bool(left)}the changed lines" if total else ", and no statement changed"
    if parts := sorted(search.varying)[:_MAX_NAMED]:
        detail += f"; left out, since it varies: {', '.join(part[1:].replace(']', '', 1) for part in parts)}"
    detail += f"; on {varies} more, what it does varies from call to call" * bool(varies)
    detail += "; on others, its contract changed" * search.judge.has_other_terms
    detail += "; larger ones were too slow" * bool(search.too_large)
    return Answer(basis=basis, detail=detail)


def _reaches(search: DifferenceSearch) -> list[Reach]:
    """Tracing is slow, so the valid inputs run again for it, and only until the lines are reached."""
    pair, reaches = search.pair, []
    for side, lines in ((pair.old, pair.request.old_lines), (pair.new, pair.request.new_lines)):
        reaches.append(reach := Reach(search.places[side.is_earlier], lines))
        for recipe in search.valid:
            if reach.left:
                search.watched(partial(run_watched, side, recipe, reach), "")
    return reaches


def _missing(old: Reach, new: Reach) -> str:
    places = [f"{path}:{line}" for path, lines in (new if new.left else old).missing.items() for line in sorted(lines)]
    more = f" and {len(places) - _MAX_NAMED} more" * (len(places) > _MAX_NAMED)
    return f"{', '.join(places[:_MAX_NAMED])}{more}{'' if new.left else ' of the base'}"


def _replayed(pair: Pair, found: _Found) -> Any:
    if found.is_by_keyword and (by_keyword := pair.by_keyword()):
        pair = by_keyword[0]
    search, recipe = DifferenceSearch(pair), decode(found.recipe)
    with search.running():
        if found.hangs:
            before = search.watched(partial(_old_call, pair, recipe), "").evidence
            return before and to_plain(hanging_witness(pair, recipe, found.cause, before))
        if not (confirmed := search.confirmed(recipe)):
            return None
        contrast, before, after = confirmed
        worded = search.watched(
            lambda: Trial(Verdict.PASSED, witness_of(pair, recipe, found.cause, *confirmed)), "", is_patient=True
        )
        if not (witness := worded.evidence):
            return None
    is_at_home = found.cause.partition("::")[0] == pair.request.search.module.path
    doctest = doctest_for(pair, recipe, contrast.difference, after) if is_at_home else ""
    is_declared = is_repair(pair, before, after) or is_newly_promised(pair, [recipe, *pair.starts])
    declared_by = f"the contract of {pair.request.search.subject}" * is_declared
    return to_plain(evolve(witness, doctest=doctest, declared_by=declared_by))
