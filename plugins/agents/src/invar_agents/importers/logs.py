"""Finding the runs in a folder or a file of logs, in flat memory.

A JSON value is a whole run, several runs, or a piece of one: a message, or some spans. Whole runs are given at once.
Pieces wait in a temporary database, since those of one run may lie far apart: a trace may go on in another
file, and a file of messages may turn out to belong to a later one.
"""

import json
import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs import frozen

from invar_agents.adapters.python import PythonAdapter
from invar_agents.importers.conversations import import_messages, is_conversation
from invar_agents.importers.json_values import Value, values_in
from invar_agents.importers.reading import MALFORMED, companions_of, expecting
from invar_agents.importers.spans import Span
from invar_agents.importers.traces import import_trace, may_show_an_agent, spans_in
from invar_agents.result import AgentResult, Gap
from invar_agents.values import pick
from invar_core import Context, UsageError

SUFFIXES = (".json", ".jsonl", ".ndjson", ".sse")
_SESSION_KEYS = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id", "threadId")
_WRAPPERS = ("data", "runs", "results", "conversations", "traces", "items")


@frozen
class Recorded:
    """One run, as JSON `text`. `name` is its file, then `:LINE`, `#ITEM` or `#ID` if the file may hold others.

    The `text` of one that is "unreadable" or "other" says why. `damage` names lines that may have been part of it.
    """

    name: str
    kind: Literal["messages", "spans", "result", "unreadable", "other"]
    text: str
    damage: str = ""

    def read(self) -> tuple[AgentResult, Any]:
        """The result, and the JSON data that it was read from. Raises `UsageError`."""
        if self.kind in ("unreadable", "other"):
            raise UsageError(f"{self.text}.", "", code="bad_trace")
        with expecting(None, "a run"):
            data = json.loads(self.text)
            if self.kind == "spans":
                result = import_trace([Span(**span) for span in data])
            elif self.kind == "result":
                result = PythonAdapter().normalize("", data)
            else:
                result = import_messages(data if isinstance(data, dict | list) else [data])
        result.gaps += [Gap(self.damage)] * bool(self.damage)
        return result, data


def recordings_in(path: Path, context: Context, *, without: Container[Path] = ()) -> Iterator[Recorded]:
    with closing(sqlite3.connect("")) as database:  # a nameless file, which is gone once it is closed
        pieces = _Pieces(database)
        for file, problem in _files(path) if path.is_dir() else [(path, "")]:
            name = context.relative(file)
            if problem or (context.confined and not file.resolve().is_relative_to(context.root)):
                yield Recorded(name, "unreadable", problem or "it is a link out of the project")
            elif file in without or pieces.has_read(file):
                continue
            elif file == path or file.name.lower().removesuffix(".gz").endswith(SUFFIXES):
                yield from _Log(file, name, pieces).runs()
            else:
                yield Recorded(name, "other", f"its name does not end in {', '.join(SUFFIXES)}")
        yield from pieces.conversations()
        yield from pieces.traces()


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str]]:
    """A folder's files come before its folders, which may belong to one of them."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError as error:
        yield folder, f"it could not be listed: {error.strerror}"
        return
    inner, above = [], (*above, folder.resolve())
    for name in names:
        if (path := folder / name).is_dir():
            inner.append(name)
        else:
            yield path, "" if path.is_file() else "it is no regular file"
    for name in inner:
        if (folder / name).resolve() not in above:
            yield from _files(folder / name, above)


class _Pieces:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # Texts that come from a log are stored as JSON, which can also hold half a surrogate pair.
        database.executescript("""
            CREATE TABLE messages (session, text);
            CREATE INDEX by_session ON messages (session);
            CREATE TABLE conversations (file, names, text);
            CREATE TABLE spans (trace, file, id, is_agent, text);
            CREATE INDEX by_trace ON spans (trace);
            CREATE TABLE damage (file PRIMARY KEY, cause);
            CREATE TABLE companions (file PRIMARY KEY);
        """)

    def add_message(self, session: object, value: Value) -> None:
        row = json.dumps(session), json.dumps(value.data)
        self._database.execute("INSERT INTO messages VALUES (?, ?)", row)

    def name_session(self, session: object) -> None:
        """The messages so far belong to this session."""
        self._database.execute("UPDATE messages SET session = ?", (json.dumps(session),))

    def add_spans(self, file: str, spans: list[Span]) -> None:
        for span in spans:
            text = json.dumps(attrs.asdict(span, recurse=False))
            trace = json.dumps([span.trace, "" if span.trace else file])
            row = trace, json.dumps(file), json.dumps([span.id, span.is_update]), may_show_an_agent(span), text
            self._database.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?)", row)

    def add_damage(self, file: str, cause: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO damage VALUES (?, ?)", (json.dumps(file), cause))

    def add_companion(self, file: Path) -> None:
        self._database.execute("INSERT OR IGNORE INTO companions VALUES (?)", (os.fsencode(file),))

    def has_read(self, file: Path) -> bool:
        return bool(self._database.execute("SELECT 1 FROM companions WHERE file = ?", (os.fsencode(file),)).fetchone())

    def end_file(self, path: Path, file: str) -> None:
        """Join the messages that were added since the last call."""
        (count,) = self._database.execute("SELECT count(DISTINCT session) FROM messages").fetchone()
        found = self._database.execute("SELECT session, text FROM messages ORDER BY session, rowid")
        for session, group in groupby(found, itemgetter(0)):
            names = json.dumps([file, file if count == 1 else f"{file}#{json.loads(session)}"])
            row = os.fsencode(path), names, f"[{','.join(text for _, text in group)}]"
            self._database.execute("INSERT INTO conversations VALUES (?, ?, ?)", row)
        self._database.execute("DELETE FROM messages")

    def conversations(self) -> Iterator[Recorded]:
        query = "SELECT names, text FROM conversations WHERE file NOT IN (SELECT file FROM companions)"
        for names, text in self._database.execute(query):
            file, name = json.loads(names)
            yield Recorded(name, "messages", text, self._damage_in({json.dumps(file)}))

    def traces(self) -> Iterator[Recorded]:
        """A trace may go on in the next file. Where that file repeats its spans, it is another run with the same id."""
        with_agents = {file for (file,) in self._database.execute("SELECT DISTINCT file FROM spans WHERE is_agent")}
        found = self._database.execute("SELECT trace, file, id, is_agent, text FROM spans ORDER BY trace, rowid")
        for _, group in groupby(found, itemgetter(0)):
            run: list[Any] = []
            for _, in_file in groupby(group, itemgetter(1)):
                rows = list(in_file)
                if {row[2] for row in run} & {row[2] for row in rows}:
                    yield self._trace(run, with_agents)
                    run = []
                run += rows
            yield self._trace(run, with_agents)

    def _trace(self, rows: list[Any], with_agents: set[str]) -> Recorded:
        (trace, _), file = json.loads(rows[0][0]), json.loads(rows[0][1])
        name = f"{file}#{trace}" if trace else file
        if rows[0][1] in with_agents and not any(row[3] for row in rows):
            return Recorded(name, "other", "the trace has no span of a model, a tool or an agent")
        text = f"[{','.join(row[4] for row in rows)}]"
        return Recorded(name, "spans", text, self._damage_in({row[1] for row in rows}))

    def _damage_in(self, files: set[str]) -> str:
        rows = (self._database.execute("SELECT cause FROM damage WHERE file = ?", (file,)).fetchone() for file in files)
        return next((row[0] for row in rows if row), "")


class _Log:
    def __init__(self, file: Path, name: str, pieces: _Pieces) -> None:
        self._file, self._name, self._pieces = file, name, pieces
        self._session: object = None
        self._companions: dict[Path, object] = {}

    def runs(self) -> Iterator[Recorded]:
        values = values_in(self._file, split_list=True)
        first = list(islice(values, 2)) or [Value(0, problem="it is empty")]
        is_alone = len(first) == 1
        for value in chain(first, values):
            place = f"#{value.item}" if value.item else "" if is_alone or not value.line else f":{value.line}"
            yield from self._runs_in(value, self._name + place)
        for file, session in self._companions.items():
            self._pieces.add_companion(file)
            for line in values_in(file):
                if line.problem:
                    self._pieces.add_damage(self._name, "a file that belongs to the log has a line that was not read")
                else:
                    self._pieces.add_message(session, line)
        self._pieces.end_file(self._file, self._name)

    def _runs_in(self, value: Value, name: str) -> Iterator[Recorded]:
        data, problem = value.data, value.problem
        if not problem and (several := _several_runs(data)):
            for number, run in enumerate(several, 1):
                yield from self._runs_in(Value(value.line, run), f"{name}#{number}")
            return
        try:
            if not problem and (spans := spans_in(data)):
                self._pieces.add_spans(self._name, spans)
                return
        except MALFORMED as error:
            problem = f"it is not a trace ({type(error).__name__}: {error})"
        if not problem and not is_conversation(data) and _is_message(data):
            self._add_message(value)
            return
        is_result = isinstance(data, dict) and "final_output" in data and "tool_calls" in data
        if problem or not (is_result or is_conversation(data) or isinstance(data, list)):
            self._pieces.add_damage(self._name, f"line {value.line} of the log was not read")
        if problem:
            yield Recorded(name, "unreadable", problem)
        else:
            yield Recorded(name, "result" if is_result else "messages", json.dumps(data))

    def _add_message(self, value: Value) -> None:
        """A line without a session's id, or one that follows on from another, stays in the session before it."""
        session = pick(value.data, *_SESSION_KEYS)
        if session is not None and self._session is None:
            self._pieces.name_session(session)
            self._companions = dict.fromkeys(self._companions, session)
        if session is not None and (self._session is None or not value.data.get("parentUuid")):
            self._session = session
        self._pieces.add_message(self._session, value)
        self._companions |= dict.fromkeys(companions_of(self._file, value.data), self._session)


def _is_message(data: object) -> bool:
    return isinstance(data, dict) and any(key in data for key in ("role", "type", "parts"))


def _several_runs(data: object) -> list[Any]:
    items = data if isinstance(data, list) else None if is_conversation(data) else pick(data, *_WRAPPERS)
    if not isinstance(items, list):
        return []
    is_run = (is_conversation(item) and not {"traceId", "observations"} & set(item) for item in items)
    return items if any(is_run) or all(isinstance(item, list) for item in items) else []
