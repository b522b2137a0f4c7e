"""Which sections an address names."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from invar_core import OperationError, nearest
from invar_docs.document import Document, Section
from invar_docs.slugs import folded, hyphenated

ADDRESS_HELP = "A slug path (guide/install), part of a title, positions from 0 (#0/#1) or a heading's line (@8)."

_LINE = re.compile(r"@([0-9]{1,9})")
_POSITIONS = re.compile(r"#[0-9]{1,9}(/#[0-9]{1,9})*")
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_MAX_LISTED = 10
_MAX_COMPARED = 2000


class Addresses:
    def __init__(self, document: Document) -> None:
        self._document = document

    def first(self, address: str, warn: Callable[[str], None]) -> Section:
        found = self._matches(address)
        if len(found) > 1:
            warn(f"{address!r} matches {_listed(found)}. This is the first.")
        return found[0]

    def only(self, address: str) -> Section:
        found = self._matches(address)
        if len(found) > 1:
            message = f"{address!r} is ambiguous in {self._document.name}: it matches {_listed(found)}."
            raise OperationError(message, "Nothing was changed. Give one of these paths.", code="ambiguous_section")
        return found[0]

    def _matches(self, given: str) -> list[Section]:
        address = given.strip()
        if line := _LINE.fullmatch(address):
            found = self._by_line.get(int(line[1]), [])
        elif _POSITIONS.fullmatch(address):
            found = self._at_positions(address)
        else:
            found = self._named(folded(address)) if address else []
            if not found and (heading := _HEADING.fullmatch(address)):
                found = [each for each in self._named(folded(heading[2])) if each.heading.level == len(heading[1])]
        if not found:
            message = f"{self._document.name} has no section {given!r}."
            raise OperationError(message, self._advice(address), code="section_not_found")
        return found

    def _at_positions(self, address: str) -> list[Section]:
        found, siblings = [], self._document.top
        for position in (int(part[1:]) for part in address.split("/")):
            if position >= len(siblings):
                return []
            found, siblings = [siblings[position]], siblings[position].children
        return found

    def _named(self, name: str) -> list[Section]:
        """The most exact reading that matches anything."""
        path = "/".join(map(hyphenated, name.split("/")))
        by_path, by_name = self._indexes
        if exact := by_path.get(name) or by_name.get(name) or by_path.get(path) or by_name.get(path):
            return exact
        sections = self._document.sections
        ending = [s for s in sections if any(folded(p).endswith(f"/{path}") for p in (s.path, s.unnumbered_path))]
        return ending or [each for each in sections if name in folded(each.title) or name in folded(each.slug)]

    @cached_property
    def _by_line(self) -> dict[int, list[Section]]:
        return {section.start + 1: [section] for section in self._document.sections}

    @cached_property
    def _indexes(self) -> tuple[dict[str, list[Section]], dict[str, list[Section]]]:
        by_name = defaultdict(list)
        for section in self._document.sections:
            for name in {folded(section.title), folded(section.slug), folded(section.unnumbered_path)}:
                by_name[name].append(section)
        return {folded(section.path): [section] for section in self._document.sections}, by_name

    def _advice(self, address: str) -> str:
        sections = self._document.sections
        if not sections:
            return "It has no headings."
        if line := _LINE.fullmatch(address):
            closest = sorted(sections, key=lambda section: abs(section.start + 1 - int(line[1])))[:3]
            return f"The nearest headings are {_listed(closest)}."
        names = [each.path if "/" in address else each.slug for each in sections[:_MAX_COMPARED]]
        suggestion = nearest(folded(address)[:200], names, count=3) or f"It has {_listed(sections)}."
        return f"{suggestion} `invar doc toc` lists them all."


def _listed(sections: list[Section]) -> str:
    shown = ", ".join(f"{section.path} (@{section.start + 1})" for section in sections[:_MAX_LISTED])
    return shown + (f" and {len(sections) - _MAX_LISTED} more" if len(sections) > _MAX_LISTED else "")
