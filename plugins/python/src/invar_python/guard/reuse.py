"""Carrying a result over an edit of functions that it did not use.

A result's footprint has, for each file that its job imported, the digest of that file's interface and of each function
that the job used. If those are as they were, the job would do the very same again, provided that the edited files
can still be imported. Only the report's line numbers move.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypedDict

from attrs import evolve

from invar_core import Issue, Location, Report, digest
from invar_python.static.project import Project
from invar_python.static.syntax.sections import Sections, sections_of
from invar_python.tasks import Task

_LINE_IN_TEXT = re.compile(r"\bline(?:s|\(s\))? \d|\.py:\d")


class FileFootprint(TypedDict):
    interface: str
    sections: list[tuple[int, int, str]]  # index, line and digest


Footprint = dict[str, FileFootprint]


class Footprints:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sections: dict[str, Sections | None] = {}

    def of(self, task: Task, report: Report, used: Mapping[str, Sequence[int]]) -> Footprint | None:
        """None if the result may depend on where code stands, or says so in words that cannot be corrected."""
        if not task.renumber and _LINE_IN_TEXT.search(json.dumps(report.to_dict())):
            return None
        places = [place for place in (task.about, *(issue.location for issue in report.issues)) if place]
        footprint: Footprint = {}
        for path, lines in used.items():
            if sections := self._sections_in(path):
                shown = (place.line for place in places if place.file == path and place.line)
                wanted = {index: sections.all[index] for index in sorted(set(map(sections.index_at, (*lines, *shown))))}
                always = (section for section in sections.all if not section.is_function)
                if any(section.is_introspective for section in (*wanted.values(), *always)):
                    return None
                kept = [(index, section.line, section.digest) for index, section in wanted.items()]
                footprint[path] = FileFootprint(interface=sections.interface, sections=kept)
        return footprint

    def carried_over(
        self, task: Task, report: Report, footprint: Footprint, edited: Iterable[str]
    ) -> tuple[Report, Footprint] | None:
        """Both with the lines of today. None if an edit has touched the footprint."""
        moved = dict(footprint)
        for path in edited:
            before, now = footprint.get(path), self._sections_in(path)
            if not (before and now and now.interface == before["interface"]):
                return None
            if any(now.all[index].digest != text for index, _, text in before["sections"]):
                return None
            sections = [(index, now.all[index].line, text) for index, _, text in before["sections"]]
            moved[path] = FileFootprint(interface=now.interface, sections=sections)

        def renumbering(path: str) -> Callable[[int], int]:
            pairs = zip(footprint[path]["sections"], moved[path]["sections"], strict=True) if path in moved else ()
            shifts = {old: new - old for (_, old, _), (_, new, _) in pairs}
            return lambda line: line + shifts.get(max((start for start in shifts if start <= line), default=0), 0)

        report = evolve(report, issues=tuple(_relocated(issue, renumbering) for issue in report.issues))
        return task.renumber(report, renumbering(task.about.file)) if task.renumber and task.about else report, moved

    def _sections_in(self, path: str) -> Sections | None:
        """As the file was scanned."""
        if path not in self._sections:
            self._sections[path] = None
            with suppress(OSError, KeyError):
                scanned = self._project.files[path].digest
                if digest(source := (self._project.context.root / path).read_bytes()) == scanned:
                    self._sections[path] = sections_of(source)
        return self._sections[path]


def _relocated(issue: Issue, renumbering: Callable[[str], Callable[[int], int]]) -> Issue:
    match issue.location:
        case Location(file, int(line), column):
            return evolve(issue, location=Location(file, renumbering(file)(line), column))
    return issue
