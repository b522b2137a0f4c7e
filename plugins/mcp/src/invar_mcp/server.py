"""The protocol's side: listing the tools, and turning each call into a result."""

from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext

from invar_core import Effect, InvarError, UsageError, nearest, structure
from invar_mcp import catalog, reference
from invar_mcp.abridging import abridged
from invar_mcp.catalog import Entry
from invar_mcp.runners import Json, OnProgress, RunnerPool
from invar_mcp.runs import Runs
from invar_mcp.sizing import MAX_CHARACTERS, compact, sized_output, sized_report

_INSTRUCTIONS = (
    "Paths start at the project root and cannot leave it. A check is a pass only when its status is passed: "
    "incomplete means that something could not be checked, and deferred that it is still running. "
    "`invar tools` lists further tools, which `invar call` runs."
)


def serve(
    root: Path,
    *,
    read_only: bool,
    patterns: tuple[str, ...],
    defer_after: float,
) -> None:
    """Answer one client until it closes standard input."""
    anyio.run(_serve, root, read_only, patterns, defer_after)


async def _serve(
    root: Path,
    read_only: bool,
    patterns: tuple[str, ...],
    defer_after: float,
) -> None:
    # Reads have runners of their own, so none waits behind a check.
    quick, slow = (RunnerPool(root, read_only=read_only, width=width) for width in (4, 2))
    try:
        for pool in (quick,) if read_only else (quick, slow):
            await pool.warm_up()
        if patterns:
            catalog.refuse_unmatched(_entries(await quick.call(None, {})), patterns)
        try:
            async with anyio.create_task_group() as tasks, stdio_server() as (reader, writer):
                tools = _Tools(quick, slow, Runs(tasks), patterns, defer_after)
                server = Server(
                    "invar",
                    version=version("invar-mcp"),
                    instructions=_INSTRUCTIONS,
                    on_list_tools=tools.list_tools,
                    on_call_tool=tools.call_tool,
                )
                await server.run(reader, writer, server.create_initialization_options())
                tasks.cancel_scope.cancel()
        except* (BrokenPipeError, anyio.BrokenResourceError):
            pass  # the client has gone
    finally:
        await quick.close()
        await slow.close()


def _entries(listing: Json) -> list[Entry]:
    return [Entry(**tool) for tool in listing["tools"]]


class _Answer(dict[str, Any]):
    """A tool's output, with the text that its command prints."""

    def __init__(self, data: Json, text: str | None) -> None:
        super().__init__(data)
        self.text = text


def _text(name: str, output: Json) -> str:
    """The command's text. One that is too long gives way to the JSON, which says what it left out."""
    form = reference.text_form(name, output)
    data, text = compact(form), form.text if isinstance(form, _Answer) else None
    return text if text and len(text) <= max(MAX_CHARACTERS, len(data)) else data


class _Tools:
    def __init__(
        self, quick: RunnerPool, slow: RunnerPool, runs: Runs, patterns: tuple[str, ...], defer_after: float
    ) -> None:
        self._quick = quick
        self._slow = slow
        self._runs = runs
        self._patterns = patterns
        self._defer_after = defer_after
        self._entries: dict[str, Entry] = {}
        self._withheld: dict[str, list[str]] = {}
        # Two edits of one file at once would lose one of them.
        self._writing = anyio.Lock()

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        try:
            offered = await self._refresh(offered=not self._patterns)
        except InvarError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        if self._patterns:
            return types.ListToolsResult(tools=catalog.listed(self._entries))
        in_use = {name: entry for name, entry in self._entries.items() if name in offered}
        return types.ListToolsResult(tools=list(map(abridged, catalog.listed(in_use))))

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, arguments, on_progress = params.name, params.arguments or {}, _Progress(context).send
        is_fetch = name in (catalog.STATUS, catalog.WAIT)
        try:
            output = await (self._fetch if is_fetch else self._call)(name, arguments, on_progress)
        except InvarError as error:
            return _error(error.to_dict() | {"error_kind": error.code})
        if is_fetch and "error" in output:
            return _error(output)
        text = types.TextContent(type="text", text=_text(name, output.get("report", output) if is_fetch else output))
        return types.CallToolResult(content=[text], structured_content=output, is_error=False)

    async def _refresh(self, *, offered: bool = False) -> list[str]:
        """Gives the tools that the project has a use for, if asked: finding that out reads its files."""
        listing = await self._quick.call(None, {"offered": offered})
        self._entries, self._withheld = catalog.chosen(_entries(listing), self._patterns), listing["withheld"]
        return list(listing["offered"])

    async def _call(self, name: str, arguments: Json, on_progress: OnProgress) -> Json:
        if name not in self._entries:
            await self._refresh()
        if name in self._withheld:
            message, next_step, code = self._withheld[name]
            raise UsageError(message, next_step, code=code)
        if name not in self._entries:
            advice = f"{nearest(name, self._entries)} It offers: {', '.join(self._entries)}.".strip()
            raise UsageError(f"This server offers no tool named {name!r}.", advice, code="unknown_tool")
        entry = self._entries[name]
        work = partial(self._run, entry, arguments)
        if not entry.can_be_deferred:
            return await work(on_progress)
        run = self._runs.start(name, arguments, work)
        try:
            await run.wait(self._defer_after, on_progress)
        except anyio.get_cancelled_exc_class():
            run.cancel("the client asked for that")
            raise
        if run.error is not None:
            raise run.error
        if run.report is not None:
            return run.report
        self._runs.keep(run)
        return run.deferral(self._defer_after)

    async def _run(self, entry: Entry, arguments: Json, on_progress: OnProgress) -> Json:
        call = partial((self._slow if entry.effect == Effect.EXECUTE else self._quick).call, entry.name)
        if entry.effect == Effect.WRITE:
            async with self._writing:
                reply = await call(arguments, on_progress)
        else:
            reply = await call(arguments, on_progress)
        output = reply["data"]
        # An edited local plugin may no longer be what was listed.
        if entry.is_checking and {"issues", "checks"} <= output.keys():
            return _Answer(sized_report(output, entry.output_schema), reply["text"])
        return _Answer(sized_output(output, entry.output_schema, arguments), reply["text"])

    async def _fetch(self, name: str, arguments: Json, on_progress: OnProgress) -> Json:
        if name == catalog.STATUS:
            return self._runs.find(structure(arguments, catalog.StatusRequest).run_id).state()
        request = structure(arguments, catalog.WaitRequest)
        run = self._runs.find(request.run_id)
        await run.wait(min(request.wait_ms, catalog.MAX_WAIT_MS) / 1000, on_progress)
        return run.state()


class _Progress:
    """The protocol wants a figure that only rises, and each stage of an operation counts from the start."""

    def __init__(self, context: ServerRequestContext[Any]) -> None:
        self._session = context.session
        self._earlier = 0
        self._done = 0
        self._sent = -1

    async def send(self, done: int, total: int, label: str) -> None:
        if done < self._done:
            self._earlier += self._done
        self._done = done
        if self._earlier + done > self._sent:
            self._sent = self._earlier + done
            await self._session.report_progress(self._sent, self._earlier + total, label or None)


def _error(body: Json) -> types.CallToolResult:
    # No structured content: some clients would hold it against the tool's output schema.
    return types.CallToolResult(content=[types.TextContent(type="text", text=compact(body))], is_error=True)
