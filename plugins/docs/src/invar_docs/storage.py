"""Markdown files on disk."""

import os
import re
import stat
from codecs import BOM_UTF8
from pathlib import Path

from attrs import frozen

from invar_core import Context, OperationError, UsageError, nearest, read_text, write_atomically
from invar_docs.blocks import MAX_BYTES
from invar_docs.document import Document, parse

_MARKDOWN_NAME = re.compile(r"^[A-Z]+$|(?i:\.(md|mdc|mdx|markdown|mdown|mkd|qmd|rmd)$)")


@frozen
class MarkdownFile:
    path: Path
    bom: str
    document: Document

    def content(self, lines: list[str]) -> str:
        return self.bom + "".join(lines)

    def save(self, lines: list[str]) -> None:
        name, data = self.document.name, self.content(lines).encode()
        original = self.content(self.document.lines).encode()
        if data == original:
            return
        if len(data) > MAX_BYTES:
            message = f"{name} would grow past the limit of {MAX_BYTES >> 20} MiB."
            raise UsageError(message, "Nothing was changed. Split it.", code="too_large")
        # Replacing a file needs only the folder's permission.
        if not os.access(self.path, os.W_OK):
            raise OperationError(f"{name} is read-only.", "Nothing was changed. Make it writable.", code="read_only")
        if self.path.read_bytes() != original:
            message = f"Something else changed {name} during the edit."
            raise OperationError(message, "Nothing was written. Read it again, then retry.", code="file_changed")
        write_atomically(self.path, data)


def load(name: str, context: Context) -> MarkdownFile:
    path = context.path(name)
    if problem := _why_not_a_file(path):
        advice = _similar_files(name, path) or "Check the path."
        raise OperationError(f"Could not read {name}: {problem}.", advice, code="file_not_found")
    text = read_text(path, max_bytes=MAX_BYTES)
    if "\0" in text:
        raise UsageError(f"{name} holds NUL bytes, as UTF-16 does.", "Save it as UTF-8.", code="unreadable")
    with path.open("rb") as file:
        bom = "\ufeff" if file.read(len(BOM_UTF8)) == BOM_UTF8 else ""
    try:
        return MarkdownFile(path, bom, parse(text, name))
    except UsageError as error:
        raise UsageError(f"{name}: {error.message}", error.next_step, code=error.code) from None


def load_to_edit(name: str, context: Context) -> MarkdownFile:
    """In code or YAML each comment would be a heading, so a tool edits neither."""
    file = load(name, context)
    if context.confined and not _MARKDOWN_NAME.search(file.path.name):
        advice = "A tool edits only Markdown files, such as README.md. Nothing was changed."
        raise UsageError(f"{name} is not named as a Markdown file.", advice, code="bad_path")
    return file


def _why_not_a_file(path: Path) -> str | None:
    try:
        return None if stat.S_ISREG(path.stat().st_mode) else "it is not a file"
    except OSError as error:
        return error.strerror


def _similar_files(name: str, path: Path) -> str:
    try:
        if path.exists():
            return ""
        return nearest(name, (str(Path(name).parent / sibling.name) for sibling in path.parent.iterdir()), count=3)
    except OSError:
        return ""
