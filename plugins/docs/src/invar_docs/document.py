"""A Markdown text as a tree of sections."""

from collections.abc import Iterator

from attrs import Factory, define, frozen

from invar_docs.blocks import Block, blocks_of, split_lines
from invar_docs.slugs import distinct, slug_of


@define(eq=False)
class Section:
    """Its own text stops before the line `own_end`, and that of its last subsection before `end`."""

    heading: Block
    slug: str
    own_end: int
    end: int
    path: str = ""
    unnumbered_path: str = ""
    children: list["Section"] = Factory(list)

    @property
    def start(self) -> int:
        return self.heading.start

    @property
    def title(self) -> str:
        return self.heading.title

    def stop(self, *, children: bool) -> int:
        return self.end if children else self.own_end


@frozen
class Document:
    name: str
    lines: list[str]
    blocks: list[Block]
    top: list[Section]
    sections: list[Section]

    def text(self, start: int, end: int) -> str:
        return "".join(self.lines[start:end])


def parse(text: str, name: str) -> Document:
    lines = split_lines(text)
    blocks = blocks_of(lines)
    top: list[Section] = []
    open_sections: list[Section] = []
    for heading in (block for block in blocks if block.level):
        if open_sections:
            open_sections[-1].own_end = heading.start
        while open_sections and open_sections[-1].heading.level >= heading.level:
            open_sections.pop().end = heading.start
        section = Section(heading, slug_of(heading.title), len(lines), len(lines))
        (open_sections[-1].children if open_sections else top).append(section)
        open_sections.append(section)
    return Document(name, lines, blocks, top, list(_named(top, "", "")))


def _named(siblings: list[Section], prefix: str, unnumbered_prefix: str) -> Iterator[Section]:
    for section, name in zip(siblings, distinct([sibling.slug for sibling in siblings]), strict=True):
        section.path, section.unnumbered_path = prefix + name, unnumbered_prefix + section.slug
        yield section
        if section.children:
            yield from _named(section.children, f"{section.path}/", f"{section.unnumbered_path}/")
