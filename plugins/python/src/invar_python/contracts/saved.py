"""Counterexamples that outlive their run, newest first: encoded recipes, or for a class its calls, one a line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from invar_core import Cache

_FORMAT = "1"
_MAX_KEPT = 10


class Kept:
    def __init__(self, store: Cache) -> None:
        self._store = store

    @classmethod
    def of_job(cls, payload: Mapping[str, Any]) -> "Kept":
        """`payload` is that of `GuardRun.search_job`."""
        return cls(Cache(Path(payload["kept_in"]).absolute() if payload["kept_in"] else None))

    @staticmethod
    def files_of(payload: Mapping[str, Any], subject: str) -> tuple[str, ...]:
        """What such a job `carries`."""
        return Cache(Path(payload["kept_in"])).files_of(subject) if payload["kept_in"] else ()

    def of(self, subject: str) -> list[str]:
        return self._store.get(subject, _FORMAT) or []

    def add(self, subject: str, counterexample: str) -> None:
        self._store.put(subject, _FORMAT, list(dict.fromkeys([counterexample, *self.of(subject)]))[:_MAX_KEPT])
