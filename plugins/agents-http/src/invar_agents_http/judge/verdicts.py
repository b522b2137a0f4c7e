"""Verdicts on disk: a file for each question, so that runs can overlap and branches merge."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Self

import attrs
from attrs import frozen

from invar_agents_http.judge.question import Verdict
from invar_core import InvarError, Kernel, UsageError, from_plain, locked, read_versioned_json, write_atomically

VERSION = 1
_MAX_BYTES = 2**20


@frozen
class Verdicts:
    """A folder that `is_kept` is the user's, and may be committed. Any other is part of the cache."""

    folder: Path
    is_kept: bool

    @classmethod
    def of_project(cls, root: Path, kept: Path | None) -> Self:
        return cls(root / (kept or Path(Kernel(root).settings.host.cache_dir, "judge")), is_kept=kept is not None)

    def get(self, key: str) -> Verdict | None:
        """A damaged file is an error if it was kept, and else is asked for again."""
        if not (file := self._file(key)).exists():
            return None
        try:
            return _read(file)
        except UsageError:
            if self.is_kept:
                raise
            return None

    def put(self, key: str, verdict: Verdict, *, model: str, rubric: str) -> Verdict:
        """Gives the verdict that stands: of two runs that asked at once, the first to finish decides for both."""
        document = {"version": VERSION, "model": model, "rubric": rubric, **attrs.asdict(verdict)}
        try:
            with suppress(OSError):  # the write says why
                self.folder.mkdir(parents=True, exist_ok=True)
            with locked(self._file(key)):
                if earlier := self.get(key):
                    return earlier
                if not (self.is_kept or (self.folder / ".gitignore").exists()):
                    write_atomically(self.folder / ".gitignore", "*\n")
                write_atomically(self._file(key), json.dumps(document, indent=2, ensure_ascii=False) + "\n")
        except InvarError:
            if self.is_kept:
                raise
        return verdict

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}.json"


def _read(file: Path) -> Verdict:
    advice = "Delete it, and the judge is asked again."
    data = read_versioned_json(file, VERSION, advice, max_bytes=_MAX_BYTES)
    try:
        return from_plain(data, Verdict)
    except UsageError as error:
        raise UsageError(f"{file} cannot be used: {error.message}", advice, code="unreadable") from None
