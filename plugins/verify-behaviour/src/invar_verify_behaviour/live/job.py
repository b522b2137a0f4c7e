"""The jobs. A worker serves one file, and keeps both its versions loaded from one job to the next."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from doctest import Example
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Outcome, from_plain, to_plain
from invar_python import ImportFailure, ModuleAddress, SearchRequest, findings, isolated, load_module
from invar_python.search import NotCallable, load_searchers, run_in_copy
from invar_python.versions import Versions
from invar_verify_behaviour.live.comparing import answer_for
from invar_verify_behaviour.live.examples import examples_of, passing
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.tracing import Places, Visits, watched_by
from invar_verify_behaviour.live.undone import undone
from invar_verify_behaviour.requests import KIND, Answer, ComparisonRequest, Docstring, DoctestsRequest

# Never closed: the copy of the base lies in the worker's private folder, which the host removes.
_kept = ExitStack()


def compare(payload: dict[str, Any]) -> Any:
    """The findings' `data` is an `Answer`."""
    request = from_plain(payload, ComparisonRequest)
    try:
        versions, old, new = _loaded(request.search, request.commit, request.old_module)
    except ImportFailure as failure:
        return _answered(request.search.subject, Answer(detail=str(failure), is_repeatable=False))

    def work() -> Any:
        try:
            answer = answer_for(Pair(versions, old, new, request))
        except NotCallable as reason:
            answer = Answer(detail=str(reason))
        return _answered(request.search.subject, answer)

    return _in_a_copy(work)


def run_doctests(payload: dict[str, Any]) -> Any:
    """The findings' `data` has, by subject, the doctest that declares each change."""
    request = from_plain(payload, DoctestsRequest)
    done = [Check(request.search.module.path, KIND, Outcome.HELD, Basis.OBSERVED)]
    try:
        versions, old, new = _loaded(request.search, request.commit, request.old_module)
    except ImportFailure:
        return findings(done, repeatable=False)

    def work() -> Any:
        names = {}
        for docstring in request.docstrings:
            # Each run has a copy of its own, since a cache would answer for the function that is put back.
            candidates = run_in_copy(partial(_candidates, versions, old, new, request, docstring))
            for subject, indexes in candidates.items():
                causes = request.causes.get(subject)
                trial = partial(_passing_without, causes or {}, versions, new, request, docstring)
                if not (causes and set(indexes) <= set(run_in_copy(trial))):
                    names[subject] = f"a doctest of {docstring.subject}"
        return findings(done, data=names)

    return _in_a_copy(work)


def _candidates(
    versions: Versions, old: ModuleType, new: ModuleType, request: DoctestsRequest, docstring: Docstring
) -> dict[str, list[int]]:
    """By changed function, the indexes of the examples that only the new version passes, and by which it had run."""
    examples = examples_of(docstring.text)
    visits = Visits(Places(str(Path.cwd())), watched_by((one.partition("::")[0], one) for one in request.changed))
    reached: dict[int, list[str]] = {}

    def note(example: Example) -> None:
        reached[id(example)] = list(visits.subjects)

    versions.use(earlier=False)
    today = passing(examples, new, request.seconds, request.flags, note, visits.watching) or []
    versions.use(earlier=True)
    if (earlier := passing(examples, old, request.seconds, request.flags)) is None:
        return {}
    fresh = (example for example in today if example.source + example.want not in docstring.known)
    kept = set(map(id, earlier))
    indexes = {id(example): index for index, example in enumerate(examples)}
    found: dict[str, list[int]] = {}
    for key in (id(example) for example in fresh if id(example) not in kept):
        for subject in reached[key]:
            found.setdefault(subject, []).append(indexes[key])
    return found


def _passing_without(
    changes: dict[str, str], versions: Versions, new: ModuleType, request: DoctestsRequest, docstring: Docstring
) -> list[int]:
    """The indexes of the examples that pass today with these changes undone."""
    versions.use(earlier=False)
    examples = examples_of(docstring.text)
    with undone(changes, Places(versions.folder), Places(str(Path.cwd()))) as is_undone:
        passed = set(map(id, (is_undone and passing(examples, new, request.seconds, request.flags)) or ()))
    return [index for index, example in enumerate(examples) if id(example) in passed]


def _loaded(search: SearchRequest, commit: str, old_module: ModuleAddress) -> tuple[Versions, ModuleType, ModuleType]:
    load_searchers(search)
    new = load_module(search.module)
    versions = _versions(commit, search.module.path)
    try:
        return versions, versions.load_earlier(old_module), new
    except ImportFailure as failure:
        raise ImportFailure(f"at the base, {str(failure).rpartition('. ')[0]}") from None


@cache
def _versions(commit: str, near: str) -> Versions:
    return _kept.enter_context(Versions.prepared(commit, near))


def _in_a_copy(work: Callable[[], Any]) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return isolated(work)


def _answered(subject: str, answer: Answer) -> Any:
    done = Check(subject, KIND, Outcome.HELD, Basis.OBSERVED)
    return findings([done], repeatable=answer.is_repeatable, data=to_plain(answer))
