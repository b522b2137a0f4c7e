"""Watching a call: which lines it runs, and what the changed functions that it calls take and give."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from invar_verify_behaviour.live.pictures import Camera, Picture, differences
from invar_verify_behaviour.requests import Lines

_MAX_VISITS = 200


class Visit(NamedTuple):
    """One call of a watched function. `outcome` has its result, and its arguments as it left them."""

    subject: str
    given: Picture
    outcome: Picture


@contextmanager
def _traced(on_call: Callable[[FrameType, str, Any], Any]) -> Iterator[None]:
    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(earlier)


class Places:
    """Says which of the project's files a piece of code is from, in the version that lies in `folder`."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder).resolve()
        self._paths: dict[str, str] = {}

    def path_of(self, code: CodeType) -> str:
        if (file := code.co_filename) not in self._paths:
            place = Path(file).resolve()
            self._paths[file] = place.relative_to(self._folder).as_posix() if place.is_relative_to(self._folder) else ""
        return self._paths[file]


class Reach:
    """`missing` are the lines, by file, that have not yet run inside `watching`."""

    def __init__(self, places: Places, lines: Lines) -> None:
        self._places = places
        self.missing = {path: set(numbers) for path, numbers in lines.items() if numbers}
        self.count = sum(map(len, self.missing.values()))

    @property
    def left(self) -> int:
        return sum(map(len, self.missing.values()))

    @contextmanager
    def watching(self) -> Iterator[None]:
        def on_call(frame: FrameType, _: str, __: Any) -> Any:
            return on_line if self.missing.get(self._places.path_of(frame.f_code)) else None

        def on_line(frame: FrameType, _: str, __: Any) -> Any:
            self.missing[self._places.path_of(frame.f_code)].discard(frame.f_lineno)
            return on_line

        with _traced(on_call):
            yield


class Visits:
    """The calls of the `watched` functions inside `watching`, in the order in which they ended.

    `watched` gives their subjects by file and qualified name. Without a `camera`, only the subjects are noted.
    """

    def __init__(self, places: Places, watched: Mapping[tuple[str, str], str], camera: Camera | None = None) -> None:
        self._places, self._watched, self._camera = places, watched, camera
        self.made: list[Visit] = []
        self.subjects: dict[str, None] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        with _traced(self._on_call):
            yield

    def _on_call(self, frame: FrameType, _: str, __: Any) -> Any:
        code = frame.f_code
        if not (subject := self._watched.get((self._places.path_of(code), code.co_qualname.partition(".<locals>")[0]))):
            return None
        self.subjects[subject] = None
        if self._camera is None or code.co_name.startswith("<") or len(self.made) >= _MAX_VISITS:
            return None
        camera, names = copy(self._camera), code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        arguments = [frame.f_locals.get(name) for name in names]
        given = camera.picture(arguments, is_public=False, drains=False)
        error: list[Any] = [None]

        def on_event(_: FrameType, event: str, value: Any) -> Any:
            if event == "return":
                outcome = [error[0] if value is None else value, *arguments]
                self.made.append(Visit(subject, given, camera.picture(outcome, is_public=False, drains=False)))
            error[0] = value[0] if event == "exception" else error[0]
            return on_event

        frame.f_trace_lines = False
        return on_event


def watched_by(subjects: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """From pairs of a file and a subject."""
    return {
        (path, subject.partition("::")[2].removesuffix(".setter").removesuffix(".deleter")): subject
        for path, subject in subjects
    }


def first_to_differ(before: list[Visit], after: list[Visit]) -> str:
    """The subject of the innermost function that took the same arguments in both versions, and did otherwise."""
    earlier = defaultdict(list)
    for visit in before:
        earlier[visit.subject].append(visit)
    for visit in after:
        alike = (old for old in earlier[visit.subject] if not any(differences(old.given, visit.given)))
        if old := next(alike, None):
            earlier[visit.subject].remove(old)
            if any(differences(old.outcome, visit.outcome)):
                return visit.subject
    return ""
