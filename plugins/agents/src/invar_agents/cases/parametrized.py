"""A test's cases: those of its dataset, crossed with those of each `parametrize` mark."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from itertools import chain, product, repeat
from pathlib import Path
from typing import Any

from invar_agents.cases.dataset import MAX_CASES, PARAMETER, Variant, as_tag, label_of, with_unique_ids
from invar_agents.cases.files import bad_dataset
from invar_agents.cases.identity import MAX_ID_LENGTH, as_id, content_id, content_of, fingerprint
from invar_agents.testing import AgentTest
from invar_core import names_a_secret, read_signature

PARAMETRIZE_ARGUMENTS = ("argnames", "argvalues", "indirect", "ids")
_PYTESTS_OWN = {
    "parametrize",
    "skip",
    "skipif",
    "xfail",
    "usefixtures",
    "filterwarnings",
    "asyncio",
    "anyio",
    "timeout",
}


def variants_of(function: Callable[..., Any], test: AgentTest, marks: Sequence[Any]) -> list[Variant]:
    """Empty for a test without cases. `marks` start with the one nearest the function. Raises `UsageError`."""
    axes = [from_dataset(function, test)] if test.dataset else []
    for mark in (mark for mark in marks if mark.name == "parametrize"):
        given = dict(zip(PARAMETRIZE_ARGUMENTS, mark.args, strict=False)) | dict(mark.kwargs)
        if given.get("indirect"):
            raise bad_dataset("Its parametrize hands values to fixtures.", "Run it under pytest.")
        axes.append(from_parametrize(given["argnames"], given["argvalues"], given.get("ids")))
    if not axes:
        return []
    _check_names(function, test, [name for axis in axes for name in axis[0].arguments])
    if math.prod(map(len, axes)) > MAX_CASES:
        raise bad_dataset(f"It has over {MAX_CASES:,} cases.", "Split it.")
    return with_unique_ids([_crossed(parts) for parts in product(*axes)])


def from_dataset(function: Callable[..., Any], test: AgentTest) -> list[Variant]:
    assert test.dataset
    _check_names(function, test, [PARAMETER])
    return test.dataset.variants(Path(inspect.getfile(inspect.unwrap(function))).parent)


def from_parametrize(
    argnames: str | Sequence[str],
    argvalues: Iterable[Any],
    ids: Iterable[object] | Callable[[Any], object] | None = None,
) -> list[Variant]:
    """The arguments are the mark's. The ids are pytest's, except where pytest would use a case's position."""
    import pytest

    names = [name.strip() for name in argnames.split(",") if name.strip()] if isinstance(argnames, str) else argnames
    is_bare = isinstance(argnames, str) and len(names) == 1 and not argnames.rstrip().endswith(",")
    rows, variants = list(argvalues), []
    if not rows:
        raise bad_dataset(f"Its parametrize of {', '.join(names)} holds no case.", "Add one.")
    if isinstance(ids, Sequence) and len(ids) not in (0, len(rows)):
        raise bad_dataset(f"Its parametrize has {len(rows)} cases and {len(ids)} ids.", "Give each case one id.")
    listed = chain(() if ids is None or callable(ids) else ids, repeat(None))
    for number, (row, listed_id) in enumerate(zip(rows, listed, strict=False), 1):
        values, marks, given = row if isinstance(row, type(pytest.param())) else ((row,) if is_bare else row, (), None)
        if not hasattr(values, "__len__") or len(values) != len(names):
            raise bad_dataset(
                f"Case {number} of its parametrize does not fit {', '.join(names)}.", "Give one value each."
            )
        label = given if isinstance(given, str) else _simple_id(listed_id) if listed_id is not None else None
        variants.append(
            Variant(
                id=as_id(label or "-".join(_value_ids(names, values, ids if callable(ids) else None))),
                arguments=dict(zip(names, values, strict=True)),
                fingerprint=fingerprint(content_of(list(values))),
                tags=tags_of(marks),
                marks=tuple(marks),
            )
        )
    return with_unique_ids(variants)


def tags_of(marks: Iterable[Any]) -> tuple[str, ...]:
    return tuple(as_tag(mark.name) for mark in marks if mark.name not in _PYTESTS_OWN)


def _value_ids(names: Iterable[str], values: Iterable[object], id_of: Callable[[Any], object] | None) -> Iterator[str]:
    for name, value in zip(names, values, strict=True):
        chosen = id_of(value) if id_of else None
        label = _simple_id(value if chosen is None else chosen)
        if chosen is None and isinstance(value, str) and names_a_secret(name):
            label = fingerprint(value)[:8]
        yield label if label is not None else label_of(value) or content_id(content_of(value))


def _simple_id(value: object) -> str | None:
    if isinstance(value, bytes):
        value = value.decode("ascii", "backslashreplace")
    if isinstance(value, str):
        return str.__str__(value) if len(value) <= MAX_ID_LENGTH else as_id(value)
    if value is None or isinstance(value, int | float | complex | Enum):
        return str(value)
    return name if isinstance(name := getattr(value, "__name__", None), str) else None


def _check_names(function: Callable[..., Any], test: AgentTest, names: list[str]) -> None:
    parameters = read_signature(function).parameters
    for name in names:
        if name == test.agent_parameter(function):
            raise bad_dataset(f"{name} is parametrized, but gets the agent.", "Put the agent's parameter first.")
        if name not in parameters:
            raise bad_dataset(f"It has cases, and no parameter named {name}.", "Add the parameter.")
        if names.count(name) > 1:
            raise bad_dataset(f"Its parameter {name} is given cases twice.", "Rename one of them.")


def _crossed(parts: Sequence[Variant]) -> Variant:
    return Variant(
        id="-".join(part.id for part in parts),
        arguments={name: value for part in parts for name, value in part.arguments.items()},
        fingerprint=fingerprint([part.fingerprint for part in parts]),
        tags=tuple(tag for part in parts for tag in part.tags),
        marks=tuple(mark for part in parts for mark in part.marks),
    )
