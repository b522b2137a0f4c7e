"""Ids and fingerprints that come from what a case holds, and never from where it stands."""

import dataclasses
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import date, time, timedelta
from enum import Enum
from functools import cache
from numbers import Number
from pathlib import PurePath
from types import ModuleType
from uuid import UUID

import attrs

from invar_agents.cases.files import bad_dataset
from invar_agents.masking import TraceMasker
from invar_core import digest, names_a_secret

MAX_ID_LENGTH = 100
MAX_DEPTH = 64
MAX_VALUES = 1_000_000
_MAX_NESTED_OBJECTS = 2
_SLUG_LENGTH = 32
_PROMPT_FIELDS = {
    name: rank
    for rank, name in enumerate(("input", "prompt", "question", "query", "message", "content", "scenario", "vars"))
}
_masker = cache(TraceMasker)


def fields_of(value: object) -> Mapping[str, object]:
    """The fields of a mapping, a named tuple, a dataclass, or another object that holds data."""
    kind = type(value)
    if isinstance(value, Mapping):
        return value
    if attrs.has(kind):
        names = [field.name for field in attrs.fields(kind)]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif not (names := list(getattr(kind, "model_fields", None) or getattr(kind, "_fields", ()))):
        is_data = not (callable(value) or isinstance(value, ModuleType | Sequence))
        names = [name for name in getattr(value, "__dict__", ()) if is_data and not name.startswith("_")]
    return {name: getattr(value, name, None) for name in names}


def content_of(value: object) -> object:
    """As JSON data that is the same in every process and on every machine. Other objects count by their name."""
    room = MAX_VALUES  # a list may hold itself

    def plain(part: object, depth: int, objects: int) -> object:
        nonlocal room
        if (room := room - 1) < 0 or depth > MAX_DEPTH:
            problem = f"A case has over {MAX_VALUES:,} values, or over {MAX_DEPTH} levels."
            raise bad_dataset(problem, "Make it smaller.")
        if isinstance(part, Enum):
            return str(part)
        if isinstance(part, str):
            return unicodedata.normalize("NFC", part)
        if part is None or isinstance(part, int | float):
            return part
        if isinstance(part, Number | bytes | date | time | timedelta | UUID | re.Pattern):
            return str(part)
        if isinstance(part, PurePath):
            return part.name if part.is_absolute() else part.as_posix()
        # An object may be an agent or a client, which leads to all else in the process, and back to itself.
        objects += not isinstance(part, Mapping | Sequence | Set)
        if objects <= _MAX_NESTED_OBJECTS and (fields := fields_of(part)):
            # Without the empty ones, so that a new column changes only the cases that fill it.
            items = ((str(key).casefold(), plain(item, depth + 1, objects)) for key, item in fields.items())
            return {key: item for key, item in items if item not in (None, "")}
        if isinstance(part, list | tuple | set | frozenset | Mapping):
            members = [plain(item, depth + 1, objects) for item in part]
            return members if isinstance(part, Sequence) else sorted(members, key=repr)
        return str(getattr(part, "__name__", type(part).__name__))

    return plain(value, 0, 0)


def fingerprint(content: object) -> str:
    return digest(json.dumps(content, sort_keys=True))[:12]


def as_id(label: str) -> str:
    """The label on one line. One that is too long, or holds a secret, is shortened and gets a hash."""
    text = " ".join(unicodedata.normalize("NFC", label).split())
    is_fit = len(text) <= MAX_ID_LENGTH and text.isprintable() and _masker().text(text) == text
    return text if is_fit else content_id(text)


def content_id(content: object) -> str:
    """The start of the first text in it, and a hash of it all.

    >>> content_id({"input": "Where is my order?", "expected": "shipped"}).rpartition("-")[0]
    'where-is-my-order'
    """
    words = re.findall(r"\w+", _masker().text(next(_texts(content), "")[:1000]).lower())
    return f"{'-'.join(words)[:_SLUG_LENGTH].strip('-')}-{fingerprint(content)[:8]}".lstrip("-")


def _texts(content: object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict):
        # In an order that the order of the columns cannot change. A trace hides these keys' values, and so does this.
        for key in sorted(content, key=lambda key: (_PROMPT_FIELDS.get(key, len(_PROMPT_FIELDS)), key)):
            yield from () if names_a_secret(key) else _texts(content[key])
    elif isinstance(content, list):
        # Of chat messages, the system's is the same in every case.
        for item in (item for item in content if not (isinstance(item, dict) and item.get("role") == "system")):
            yield from _texts(item)


def told_apart(ids: Sequence[str], fingerprints: Sequence[str]) -> list[str]:
    """An id that several cases share gets each one's hash. Only those that are alike in all else are numbered."""
    counts = Counter(ids)
    hashed = [name if counts[name] == 1 else f"{name}-{mark[:8]}" for name, mark in zip(ids, fingerprints, strict=True)]
    seen: Counter[str] = Counter()
    unique = []
    for name in hashed:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return unique
