"""Which sections an address names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from invar_core import OperationError, nearest
from invar_docs.document import Document, Section
from invar_docs.slugs import folded, hyphenated

ADDRESS_HELP = "A slug path (guide/install), part of a title, positions from 0 (#0/#1) or a heading's line (@8)."
EXACT_ADDRESS_HELP = ADDRESS_HELP.replace("part of a title", "a whole title")

_LINE = re.compile(r"@([0-9]{1,9})")
_POSITIONS = re.compile(r"#[0-9]{1,9}(/#[0-9]{1,9})*")
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_MEANINGFUL_MARK = re.compile(r"\w[+#]|\d[.,:/]\d|(?<!\S)[.$@#]\w")  # C++, C#, 2.0.1, .NET
_MAX_LISTED = 10
_MAX_COMPARED = 2000


class Addresses:
    def __init__(self, document: Document) -> None:
        self._document = document

    def first(self, address: str, warn: Callable[[str], None]) -> Section:
        found = self._matches(address, self._named)
        if len(found) > 1:
            warn(f"{address!r} matches {_listed(found)}. This is the first.")
        return found[0]

    def only(self, address: str) -> Section:
        """For an edit, which would destroy or misplace text if it guessed."""
        found = self._matches(address, self._named_exactly)
        if len(found) > 1:
            message = f"{address!r} is ambiguous in {self._document.name}: it matches {_listed(found)}."
            raise OperationError(message, "Nothing was changed. Give one of these paths.", code="ambiguous_section")
        return found[0]

    def _matches(self, given: str, named: Callable[[str], list[Section]]) -> list[Section]:
        address = given.strip()
        if line := _LINE.fullmatch(address):
            found = self._by_line.get(int(line[1]), [])
        elif _POSITIONS.fullmatch(address):
            found = self._at_positions(address)
        else:
            found = named(address) if address else []
            if not found and (heading := _HEADING.fullmatch(address)):
                found = [section for section in named(heading[2]) if section.heading.level == len(heading[1])]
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

    def _named_exactly(self, address: str) -> list[Section]:
        """By a whole path, a title, or the end of a path, in that order."""
        name = folded(address)
        path = "/".join(map(hyphenated, name.split("/")))
        by_path, by_title = self._indexes

        def meant(sections: Iterable[Section]) -> list[Section]:
            return [section for section in sections if not _may_mean_another(address, section)]

        ending = (section for section in self._document.sections if _ends_with(section, path))
        return meant(by_path.get(name, ())) or by_title.get(name) or meant(by_path.get(path, ())) or meant(ending)

    def _named(self, address: str) -> list[Section]:
        name, sections = folded(address), self._document.sections
        return (
            self._named_exactly(address)
            or [section for section in sections if _ends_with(section, name)]
            or [section for section in sections if name in folded(section.title) or name in folded(section.slug)]
        )

    @cached_property
    def _by_line(self) -> dict[int, list[Section]]:
        return {section.start + 1: [section] for section in self._document.sections}

    @cached_property
    def _indexes(self) -> tuple[dict[str, list[Section]], dict[str, list[Section]]]:
        by_title = defaultdict(list)
        for section in self._document.sections:
            by_title[folded(section.title)].append(section)
        return {folded(section.path): [section] for section in self._document.sections}, by_title

    def _advice(self, address: str) -> str:
        sections = self._document.sections
        if not sections:
            return "It has no headings."
        if line := _LINE.fullmatch(address):
            closest = sorted(sections, key=lambda section: abs(section.start + 1 - int(line[1])))[:3]
            return f"The nearest headings are {_listed(closest)}."
        if near := address and self._named(address):
            return f"Did you mean {_listed(near)}? An edit takes a whole title, or a path as `invar doc toc` prints it."
        names = [section.path if "/" in address else section.slug for section in sections[:_MAX_COMPARED]]
        suggestion = nearest(folded(address)[:200], names, count=3) or f"It has {_listed(sections)}."
        return f"{suggestion} `invar doc toc` lists them all."


def _ends_with(section: Section, path: str) -> bool:
    return any(f"/{folded(whole)}".endswith(f"/{path}") for whole in (section.path, section.unnumbered_path))


def _may_mean_another(address: str, section: Section) -> bool:
    """A slug drops punctuation: that of "C++" is `c`. It names that title only as copied from the table of contents."""
    is_copied = address == section.path or ("/" in address and section.path.endswith(address))
    return not is_copied and bool(_MEANINGFUL_MARK.search(section.title))


def _listed(sections: list[Section]) -> str:
    shown = ", ".join(f"{section.path} (@{section.start + 1})" for section in sections[:_MAX_LISTED])
    return shown + (f" and {len(sections) - _MAX_LISTED} more" if len(sections) > _MAX_LISTED else "")
