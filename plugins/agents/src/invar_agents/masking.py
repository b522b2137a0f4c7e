"""Whatever an agent produced, as JSON data without secrets."""

import dataclasses
import math
from collections.abc import Mapping
from enum import Enum
from itertools import islice
from pathlib import Path
from typing import Any

import attrs

from invar_core import Masker, names_a_secret

MASK = "***"
MAX_DEPTH = 32
MAX_TEXT = 20_000
MAX_VALUES = 100_000

_MIN_SECRET_LENGTH = 8


class TraceMasker:
    """Also learns secrets from the data: the value of a key such as `api_key` is masked wherever it is quoted."""

    def __init__(self, root: Path | None = None, max_text: int = MAX_TEXT) -> None:
        self._max_text = max_text
        self._masker = Masker.for_project(root or Path.cwd())
        self._room = MAX_VALUES

    def data(self, value: object) -> Any:
        # Two passes, so that a secret which is named late is also masked where it was quoted early.
        return self._masked(self._plain(value, ()))

    def text(self, text: str) -> str:
        kept = self._masker.text(text[: self._max_text + 1000], by_label=True)
        kept = kept if len(text) <= self._max_text else f"{kept[: self._max_text]}… ({len(text)} characters)"
        return kept.encode(errors="backslashreplace").decode()

    def _masked(self, value: object) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _plain(self, value: object, parents: tuple[int, ...]) -> Any:
        self._room = MAX_VALUES if len(parents) <= 1 else self._room - 1  # so that one huge field leaves the others
        if value is None or type(value) in (bool, str):
            return value
        if id(value) in parents or len(parents) > MAX_DEPTH or self._room < 0:
            return "…"
        try:
            return self._converted(value, (*parents, id(value)))
        except Exception:  # users' own __repr__, __iter__ and properties
            return f"<{type(value).__name__}>"

    def _converted(self, value: object, parents: tuple[int, ...]) -> Any:
        if isinstance(value, Enum):
            return self._plain(value.value, parents)
        if isinstance(value, int):
            return int(value) if value.bit_length() < 1000 else f"<an integer of {value.bit_length()} bits>"
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(value)
        if isinstance(value, list | tuple | set | frozenset):
            return [self._plain(item, parents) for item in islice(value, max(self._room, 0) + 1)]
        if (fields := _fields(value)) is None:
            return str(value)
        entries = islice(fields.items(), max(self._room, 0) + 1)
        return {str(key): self._entry(str(key), item, parents) for key, item in entries}

    def _entry(self, key: str, value: object, parents: tuple[int, ...]) -> Any:
        if value is None or isinstance(value, bool) or not names_a_secret(key):
            return self._plain(value, parents)
        if isinstance(value, str) and len(value) >= _MIN_SECRET_LENGTH:
            self._masker.add(value.removeprefix("Bearer "))
        return MASK


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value) if hasattr(type(value), "model_fields") else None  # Pydantic
