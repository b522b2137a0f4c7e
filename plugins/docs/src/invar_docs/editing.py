"""`doc replace`, `insert` and `delete`."""

import json
from typing import Any, Literal, TypeVar, cast

from attrs import frozen

from invar_core import Context, UsageError, locked, parameter, unstructure
from invar_docs.addresses import EXACT_ADDRESS_HELP, Addresses
from invar_docs.blocks import MAX_BYTES
from invar_docs.diffs import unified_diff
from invar_docs.splicing import Spliced, deleted, inserted, replaced
from invar_docs.storage import MarkdownFile, load_to_edit

T = TypeVar("T")


def _content() -> Any:
    return parameter("The new Markdown text.", flags=("-c", "--content"), from_file=True)


def _preview() -> Any:
    return parameter("Print the diff, and change nothing.", default=False, people_only=True)


@frozen
class Preview:
    diff: str


@frozen
class ReplaceRequest:
    file: str = parameter("The Markdown file.", positional=True)
    section: str = parameter(EXACT_ADDRESS_HELP, positional=True)
    content: str = _content()
    keep_heading: bool = parameter("Keep the heading, and replace only the text below it.", default=True)
    preview: bool = _preview()


@frozen
class Replaced:
    success: bool
    old_content: str
    new_line_count: int


def replace(request: ReplaceRequest, context: Context) -> Replaced:
    with locked(context.path(request.file)):
        file = load_to_edit(request.file, context)
        section = Addresses(file.document).only(request.section)
        edit = replaced(file.document, section, _checked(request.content), keep_heading=request.keep_heading)
        old = file.document.text(section.start, section.own_end)
        return _finish(file, edit, Replaced(True, old, len(edit.lines)), preview=request.preview)


@frozen
class InsertRequest:
    file: str = parameter("The Markdown file.", positional=True)
    anchor: str = parameter(EXACT_ADDRESS_HELP, positional=True)
    content: str = _content()
    position: Literal["before", "after", "first_child", "last_child"] = parameter(
        "before the heading; first_child, below the section's own text; after or last_child, below its subsections.",
        default="after",
        flags=("-p", "--position"),
    )
    preview: bool = _preview()


@frozen
class Inserted:
    success: bool
    inserted_at: int
    new_line_count: int


def insert(request: InsertRequest, context: Context) -> Inserted:
    if not request.content.strip():
        raise UsageError("There is no text to insert.", "Check the content.")
    with locked(context.path(request.file)):
        file = load_to_edit(request.file, context)
        anchor = Addresses(file.document).only(request.anchor)
        line = {"before": anchor.start, "first_child": anchor.own_end}.get(request.position, anchor.end)
        edit = inserted(file.document, line, _checked(request.content))
        return _finish(file, edit, Inserted(True, edit.first_new_line + 1, len(edit.lines)), preview=request.preview)


@frozen
class DeleteRequest:
    file: str = parameter("The Markdown file.", positional=True)
    section: str = parameter(EXACT_ADDRESS_HELP, positional=True)
    children: bool = parameter("Delete the subsections too, as by default.", default=True, people_only=True)
    preview: bool = _preview()


@frozen
class Deleted:
    success: bool
    deleted_content: str
    deleted_line_start: int
    deleted_line_end: int
    new_line_count: int


def delete(request: DeleteRequest, context: Context) -> Deleted:
    with locked(context.path(request.file)):
        file = load_to_edit(request.file, context)
        section = Addresses(file.document).only(request.section)
        start, end = section.start, section.stop(children=request.children)
        edit = deleted(file.document, start, end)
        output = Deleted(True, file.document.text(start, end), start + 1, end, len(edit.lines))
        return _finish(file, edit, output, preview=request.preview)


def render(output: object) -> str:
    return output.diff if isinstance(output, Preview) else json.dumps(unstructure(output), indent=2, ensure_ascii=False)


def _checked(content: str) -> str:
    if len(content) > MAX_BYTES:
        raise UsageError(f"The content is larger than the limit of {MAX_BYTES >> 20} MiB.", "Split it.")
    if "\0" in content or content.encode(errors="replace").decode() != content:
        raise UsageError("The content holds a NUL or half of a surrogate pair.", "Give it as UTF-8 text.")
    return content


def _finish(file: MarkdownFile, edit: Spliced, output: T, *, preview: bool) -> T:
    if preview:
        diff = unified_diff(file.document.name, file.content(file.document.lines), file.content(edit.lines))
        return cast(T, Preview(diff))  # the annotations are the tools' schemas, and only a command can preview
    file.save(edit.lines)
    return output
