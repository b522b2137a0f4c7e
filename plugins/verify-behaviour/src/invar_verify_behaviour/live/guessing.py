"""Types for parameters of which nothing is known: the plainest with which the old version returns."""

from collections.abc import Iterator
from itertools import islice, product
from types import ModuleType
from typing import Any

from attrs import evolve

from invar_python import SearchRequest
from invar_python.search import (
    Candidate,
    ContractSubject,
    NotCallable,
    Trial,
    Verdict,
    recipe_or_none,
    subject_of,
)

_SAMPLES: dict[str, Any] = {
    "int": 2,
    "str": "ab c",
    "list[int]": [3, 1, 2],
    "list[str]": ["ab", "c", "d"],
    "dict[str, int]": {"ab c": 1, "d": 2},
}
_MAX_GUESSED, _MAX_TRIES = 6, 40


def guessed_subject(module: ModuleType, request: SearchRequest, names: list[str]) -> ContractSubject | None:
    """`names` are the parameters with neither an annotation nor a default."""
    for kinds in islice(_guesses(len(names)), _MAX_TRIES) if 0 < len(names) <= _MAX_GUESSED else ():
        # As if a caller in the project passed these types.
        call = dict(zip(names, kinds, strict=True))
        passed = {**request.passed, request.function.name: [call]}
        try:
            subject = subject_of(module, evolve(request, passed=passed), may_be_bare=True)
        except NotCallable:
            return None
        if _returns(subject, call):
            return subject
    return None


def _guesses(count: int) -> Iterator[tuple[str, ...]]:
    """Those of one type come first, and the plainer types before the others."""
    order = list(_SAMPLES)
    return iter(sorted(product(order, repeat=count), key=lambda kinds: (len(set(kinds)), sum(map(order.index, kinds)))))


def _returns(subject: ContractSubject, kinds: dict[str, str]) -> bool:
    def judge(candidate: Candidate) -> Trial:
        return Trial(Verdict.REFUSED if subject.observe(candidate.arguments()).error else Verdict.PASSED)

    recipe = tuple(
        recipe_or_none(field.shape, _SAMPLES[kinds[field.name]]) if field.name in kinds else simplest
        for field, simplest in zip(subject.shape.fields, subject.shape.simplest(), strict=True)
    )
    search = subject.search(judge)
    with search.running():
        # One that has a side effect is as good, since the search will then say so.
        return subject.shape.fits(recipe) and search.try_once(recipe).verdict in (Verdict.PASSED, Verdict.STOPPED)
