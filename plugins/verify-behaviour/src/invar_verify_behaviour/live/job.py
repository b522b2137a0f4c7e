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
from invar_python.search import NotCallable, load_searchers
from invar_python.versions import Versions
from invar_verify_behaviour.live.comparing import answer_for
from invar_verify_behaviour.live.examples import examples_of, passing
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.tracing import Places, Visits, watched_by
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
        declared = partial(_declared_by, versions, old, new, request)
        names = {subject: f"a doctest of {one.subject}" for one in request.docstrings for subject in declared(one)}
        return findings(done, data=names)

    return _in_a_copy(work)


def _declared_by(
    versions: Versions, old: ModuleType, new: ModuleType, request: DoctestsRequest, docstring: Docstring
) -> list[str]:
    """The changed functions that had run by the time of an example that only the new version passes."""
    examples = examples_of(docstring.text)
    visits = Visits(Places(str(Path.cwd())), watched_by((one.partition("::")[0], one) for one in request.changed))
    reached: dict[int, list[str]] = {}

    def note(example: Example) -> None:
        reached[id(example)] = list(visits.subjects)

    versions.use(earlier=False)
    today = passing(examples, new, request.seconds, request.flags, note, visits.watching) or []
    versions.use(earlier=True)
    if (earlier := passing(examples, old, request.seconds, request.flags)) is None:
        return []
    fresh = (example for example in today if example.source + example.want not in docstring.known)
    kept = set(map(id, earlier))
    return [subject for example in fresh if id(example) not in kept for subject in reached[id(example)]]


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
