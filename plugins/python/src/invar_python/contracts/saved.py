"""Counterexamples that outlive their run, newest first: encoded recipes, or for a class its calls, one a line."""

from pathlib import Path
from typing import Self

from invar_core import Cache
from invar_python.jobs import SearchRequest

_FORMAT = "1"
_MAX_SAVED = 10


class SavedCounterexamples:
    def __init__(self, store: Cache) -> None:
        self._store = store

    @classmethod
    def for_job(cls, request: SearchRequest) -> Self:
        return cls(Cache(Path(request.saved_in).absolute() if request.saved_in else None))

    @staticmethod
    def files_of(request: SearchRequest) -> tuple[str, ...]:
        """What such a job `carries`."""
        return Cache(Path(request.saved_in)).files_of(request.subject) if request.saved_in else ()

    def of(self, subject: str) -> list[str]:
        return self._store.get(subject, _FORMAT) or []

    def add(self, subject: str, counterexample: str) -> None:
        self._store.put(subject, _FORMAT, list(dict.fromkeys([counterexample, *self.of(subject)]))[:_MAX_SAVED])
