"""Giving pytest the same cases, under the same ids, as `invar agent test` has."""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pytest

from invar_agents.cases.dataset import Variant, keyword
from invar_agents.cases.parametrized import from_dataset, from_parametrize, tags_of
from invar_agents.masking import TraceMasker
from invar_agents.testing import definition_of
from invar_core import InvarError


class _CaseId(str):
    """Takes a case's tags to its item. A mark would do that too, but `-k` would then match the mark's name."""

    tags: tuple[str, ...] = ()


@contextmanager
def stable_cases(metafunc: pytest.Metafunc, unchecked_prefix: str) -> Iterator[None]:
    """Around `pytest_generate_tests`. pytest has no hook for the ids of one test, so its `parametrize` is wrapped."""
    test, parametrize = definition_of(metafunc.function), metafunc.parametrize
    assert test is not None

    def apply(variants: Sequence[Variant], **options: Any) -> None:
        rows = [pytest.param(*variant.arguments.values(), id=variant.id, marks=variant.marks) for variant in variants]
        parametrize(list(variants[0].arguments), rows, **options)
        name_calls(variants)

    def name_calls(variants: Sequence[Variant]) -> None:
        # pytest escapes what is not ASCII. Its calls are each earlier call with each new row, in that order.
        metafunc._calls = [
            dataclasses.replace(call, _idlist=[*call._idlist[:-1], _id_of(variants[at % len(variants)])])
            for at, call in enumerate(metafunc._calls)
        ]

    def leave_unchecked(error: InvarError) -> None:
        skip = pytest.mark.skip(unchecked_prefix + TraceMasker().text(str(error)))
        parametrize([], [pytest.param(id="unread", marks=skip)])
        # Its cases may have had any tag, so it gets those that -k asks for.
        tags = re.findall(r"(?<!not )\[tag:([^\]]+)\]", metafunc.config.getoption("keyword"))
        name_calls([Variant(id="unread", arguments={}, fingerprint="", tags=tuple(tags))])

    def with_stable_ids(*arguments: Any, _param_mark: object = None, **options: Any) -> None:
        if _param_mark is None:  # from a fixture or a conftest.py, which only pytest knows
            return parametrize(*arguments, **options)
        given = inspect.signature(parametrize).bind(*arguments, **options).arguments
        try:
            variants = from_parametrize(given["argnames"], given["argvalues"], given.get("ids"))
            apply(variants, indirect=given.get("indirect", False), scope=given.get("scope"))
        except InvarError as error:
            leave_unchecked(error)
        return None

    if test.dataset:
        try:
            apply(from_dataset(metafunc.definition.obj, test))
        except InvarError as error:
            leave_unchecked(error)
    vars(metafunc)["parametrize"] = with_stable_ids
    try:
        yield
    finally:
        del vars(metafunc)["parametrize"]


def _id_of(variant: Variant) -> _CaseId:
    made = _CaseId(variant.id)
    made.tags = variant.tags
    return made


def add_tags(item: pytest.Function) -> None:
    """So that `-k` selects by them."""
    test = definition_of(item.obj)
    parts = item.callspec._idlist if hasattr(item, "callspec") else ()
    own = (tag for part in parts if isinstance(part, _CaseId) for tag in part.tags)
    item.extra_keyword_matches.update(map(keyword, [*(test.tags if test else ()), *tags_of(item.iter_markers()), *own]))
