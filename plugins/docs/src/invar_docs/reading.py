"""`doc toc`, `read`, `read-many` and `find`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, Literal, cast

from attrs import frozen

from invar_core import Context, UsageError, parameter
from invar_docs.addresses import ADDRESS_HELP, Addresses
from invar_docs.document import Document, Section
from invar_docs.slugs import folded
from invar_docs.storage import load


def _heading_level(_: object, field: Any, value: int | None) -> None:
    if value is not None and not 1 <= value <= 6:
        raise ValueError(f"{field.name} must be from 1 to 6, not {value}")


@frozen
class TocRequest:
    file: str = parameter("The Markdown file.", positional=True)
    more_files: tuple[str, ...] = parameter("Further files.", default=(), positional=True, people_only=True)
    depth: int = parameter("The deepest heading level.", default=6, flags=("-d", "--depth"), validator=_heading_level)
    format: Literal["json", "text"] = parameter(
        "How to print it.", default="json", flags=("-f", "--format"), people_only=True, picks_format=True
    )


@frozen
class Entry:
    title: str
    slug: str
    level: int
    line_start: int
    line_end: int
    char_count: int
    path: str
    children: tuple["Entry", ...]


@frozen
class FrontMatter:
    line_start: int
    line_end: int
    content: str


@frozen
class Toc:
    file: str
    sections: tuple[Entry, ...]
    frontmatter: FrontMatter | None


@frozen
class Tocs:
    files: tuple[Toc, ...]


def toc(request: TocRequest, context: Context) -> Toc:
    documents = (load(name, context).document for name in (request.file, *request.more_files))
    tocs = tuple(
        Toc(document.name, _entries(document, document.top, request.depth), _front_matter(document))
        for document in documents
    )
    # The annotation is the tool's schema, and only the command takes several files.
    return cast(Toc, Tocs(tocs)) if request.more_files else tocs[0]


def render_toc(output: Toc | Tocs) -> str:
    tocs = output.files if isinstance(output, Tocs) else (output,)
    return "\n\n".join("\n".join([toc.file, *_outline(toc.sections, "  ")]) for toc in tocs)


def _outline(entries: tuple[Entry, ...], indent: str) -> Iterator[str]:
    for entry in entries:
        yield f"{indent}{entry.title}  {entry.path}  lines {entry.line_start}-{entry.line_end}"
        yield from _outline(entry.children, indent + "  ")


def _entries(document: Document, sections: list[Section], depth: int) -> tuple[Entry, ...]:
    return tuple(
        Entry(slug=section.slug, children=_entries(document, section.children, depth), **_facts(document, section))
        for section in sections
        if section.heading.level <= depth
    )


def _facts(document: Document, section: Section) -> dict[str, Any]:
    return {
        "path": section.path,
        "title": section.title,
        "level": section.heading.level,
        "line_start": section.start + 1,
        "line_end": section.own_end,
        "char_count": len(_plain(document, section.start, section.own_end)),
    }


def _front_matter(document: Document) -> FrontMatter | None:
    if not document.blocks or (block := document.blocks[0]).kind != "front_matter":
        return None
    return FrontMatter(1, block.end, _plain(document, 1, block.end - 1))


def _plain(document: Document, start: int, end: int) -> str:
    """The same whatever the file's line endings."""
    return "\n".join(line.rstrip("\r\n") for line in document.lines[start:end])


@frozen
class ReadRequest:
    file: str = parameter("The Markdown file.", positional=True)
    section: str = parameter(ADDRESS_HELP, positional=True)
    children: bool = parameter("Include the subsections, as by default.", default=True, people_only=True)


@frozen
class ReadManyRequest:
    file: str = parameter("The Markdown file.", positional=True)
    sections: tuple[str, ...] = parameter(f"For each: {ADDRESS_HELP}", positional=True)
    include_children: bool = parameter("Include the subsections.", default=True, flags=("--children/--no-children",))


@frozen
class Excerpt:
    path: str
    content: str


@frozen
class Excerpts:
    sections: tuple[Excerpt, ...]


def read(request: ReadRequest, context: Context) -> Excerpt:
    return read_many(ReadManyRequest(request.file, (request.section,), request.children), context).sections[0]


def read_many(request: ReadManyRequest, context: Context) -> Excerpts:
    if not request.sections:
        raise UsageError("No section was named.", "Give at least one; `invar doc toc` lists them.")
    document = load(request.file, context).document
    addresses = Addresses(document)
    found = (addresses.first(address, context.warn) for address in request.sections)
    children = request.include_children
    return Excerpts(tuple(Excerpt(s.path, document.text(s.start, s.stop(children=children))) for s in found))


def render_excerpt(output: Excerpt) -> str:
    return output.content


def render_excerpts(output: Excerpts) -> str:
    return "".join(
        section.content + ("" if section.content.endswith(("\r", "\n")) else "\n") for section in output.sections
    )


@frozen
class FindRequest:
    pattern: str = parameter("A glob on titles (Inst*), or part of a title. Any letter case.", positional=True)
    file: str = parameter("The Markdown file.", positional=True)
    more_files: tuple[str, ...] = parameter("Further files.", default=(), positional=True, people_only=True)
    content: str | None = parameter("Text that the section must hold.", default=None, flags=("-c", "--content"))
    level: int | None = parameter(
        "Only headings of this level.",
        default=None,
        flags=("-l", "--level"),
        people_only=True,
        validator=_heading_level,
    )


@frozen
class Match:
    file: str
    path: str
    title: str
    level: int
    line_start: int
    line_end: int
    char_count: int


@frozen
class Matches:
    matches: tuple[Match, ...]


def find(request: FindRequest, context: Context) -> Matches:
    pattern = folded(request.pattern)
    wanted = folded(" ".join((request.content or "").split()))
    documents = (load(name, context).document for name in (request.file, *request.more_files))
    return Matches(
        tuple(
            Match(file=document.name, **_facts(document, section))
            for document in documents
            for section in document.sections
            if request.level in (None, section.heading.level)
            and (pattern in (title := folded(section.title)) or fnmatchcase(title, pattern))
            and (not wanted or wanted in folded(" ".join(document.text(section.start, section.own_end).split())))
        )
    )
