"""What the docs plugin gives."""

from collections.abc import Iterator

from invar_core import Effect, Operation, ProtocolPart, hookimpl

_READING = {
    "toc": ("List the sections of a Markdown file, with their paths and lines.", "render_toc"),
    "read": ("Read one section of a Markdown file.", "render_excerpt"),
    "read-many": ("Read several sections of a Markdown file at once.", "render_excerpts"),
    "find": ("Find sections of a Markdown file by title and text.", None),
}
_EDITING = {
    "replace": "Replace the text of one Markdown section. Its subsections stay.",
    "insert": "Insert text before, after or inside a Markdown section.",
    "delete": "Delete a Markdown section with its subsections.",
}


@hookimpl
def invar_operations() -> Iterator[Operation]:
    for name, (summary, render) in _READING.items():
        yield Operation(
            name=f"doc {name}",
            summary=summary,
            run=f"invar_docs.reading:{name.replace('-', '_')}",
            render=render and f"invar_docs.reading:{render}",
            effect=Effect.READ,
            is_offered=False,
        )
    for name, summary in _EDITING.items():
        yield Operation(
            name=f"doc {name}",
            summary=summary,
            run=f"invar_docs.editing:{name}",
            render="invar_docs.editing:render",
            effect=Effect.WRITE,
            is_offered=False,
        )


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "Read and edit long Markdown files by section, with `invar doc`."
    yield ProtocolPart(name="markdown", summary=summary, text="invar_docs.protocol:text", order=30)
