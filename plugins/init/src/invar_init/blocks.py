"""The managed block of a Markdown file, and the legacy regions that it replaces."""

import re
from io import StringIO

from attrs import frozen
from markdown_it import MarkdownIt

from invar_init.additions import appended, in_line_endings_of
from invar_init.plan import Plan, refusal
from invar_init.stamps import is_as_written, is_newer, stamped, words

BEGIN, END = "<!--invar:begin-->", "<!--invar:end-->"

_MARKER = re.compile(
    r"[ \t]*<!--\s*(?P<slash>/?)invar:(?P<kind>begin|end|critical|managed|project|user)(?:\s[^>]*)?-->(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_BLOCK = "begin"
# The project region held the project's own additions.
_WRITTEN_BY_USERS = ("user", "project")


@frozen
class _Region:
    """`first` and `last` are the lines of its markers."""

    kind: str
    first: int
    last: int


class Page:
    def __init__(self, plan: Plan, name: str) -> None:
        self._plan, self.name = plan, name
        self._text = plan.read(name)
        self._lines = _lines_of(self._text)
        self._regions = _regions(name, self._text)
        self.has_legacy = any(region.kind != _BLOCK for region in self._regions)
        self.block = next(("".join(self._inside(region)) for region in self._regions if region.kind == _BLOCK), None)

    def set_block(self, body: str) -> None:
        """The block takes the place of the old one, or of the first generated legacy region, or else goes last."""
        block = f"{BEGIN}\n{stamped(body)}\n{END}\n"
        if self.block and is_newer(self.block):
            raise refusal(f"The block in {self.name} has a newer version than this Invar writes", "Upgrade Invar")
        if self.has_legacy:
            backup = self._plan.back_up(self.name)
            self._plan.migrations.append(f"replace the legacy regions of {self.name} (backup: {backup})")
        elif self.block is not None and words(self.block) == words(stamped(body)):
            self._plan.write(self.name, self._text)
            return
        elif self.block and not is_as_written(self.block):
            self._plan.back_up(self.name)
        generated = [region for region in self._regions if region.kind not in _WRITTEN_BY_USERS]
        place = min(generated, key=lambda region: region.kind != _BLOCK, default=None)
        pieces, position = [], 0
        for region in self._regions:
            pieces += self._lines[position : region.first]
            if region is place:
                pieces.append(in_line_endings_of(self._text, block))
            elif region.kind in _WRITTEN_BY_USERS:
                pieces += self._inside(region)
            position = region.last + 1
        text = "".join(pieces + self._lines[position:])
        text = text if place else appended(text, block)
        if [region.kind for region in _regions(self.name, text)] != [_BLOCK]:
            raise refusal(f"{self.name} has a code fence that is never closed, which would hide the block", "Close it")
        self._plan.write(self.name, text)

    def _inside(self, region: _Region) -> list[str]:
        return self._lines[region.first + 1 : region.last]


def _lines_of(text: str) -> list[str]:
    return StringIO(text, newline="").readlines()


def _regions(name: str, text: str) -> list[_Region]:
    markers = [(number, found) for number, line in enumerate(_lines_of(text)) if (found := _MARKER.match(line))]
    quoted = _code_lines(text) if markers else set()
    regions: list[_Region] = []
    opened: tuple[str, int] | None = None
    for number, marker in markers:
        if number in quoted:
            continue
        where, kind = f"{name}, line {number + 1}: the marker", marker["kind"].lower()
        if marker["rest"].strip():
            raise refusal(f"{where} shares its line with other text", "Give it a line of its own")
        if kind == "end" or marker["slash"]:
            if opened is None or opened[0] != (_BLOCK if kind == "end" else kind):
                raise refusal(f"{where} closes a region that is not open", "Restore its opening marker or remove it")
            regions.append(_Region(*opened, number))
            opened = None
        elif opened:
            raise refusal(f"{where} is inside the region that line {opened[1] + 1} opens", "Close that region first")
        elif kind == _BLOCK and any(region.kind == _BLOCK for region in regions):
            raise refusal(f"{where} opens a second block", "Keep one")
        else:
            opened = (kind, number)
    if opened:
        closing = END if opened[0] == _BLOCK else f"<!--/invar:{opened[0]}-->"
        raise refusal(f"{name}, line {opened[1] + 1}: the marker is never closed", f"Put {closing} after its region")
    return regions


def _code_lines(text: str) -> set[int]:
    # With HTML on, a fence straight after a tag such as <details> would not count as one.
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text)
    spans = [token.map for token in tokens if token.type in ("fence", "code_block") and token.map]
    return {line for start, end in spans for line in range(start, end)}
