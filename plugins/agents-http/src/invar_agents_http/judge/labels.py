"""A file of replies or conversations, each with a person's verdict."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from invar_agents import AgentResult, import_messages
from invar_agents.adapters.base import as_text
from invar_agents.grading import rows_of
from invar_agents_http.judge.assertions import Rubric
from invar_core import Context, UsageError, read_text

_LABELS = dict.fromkeys(("pass", "passed", "true", "yes", "1", "1.0"), True) | dict.fromkeys(
    ("fail", "failed", "false", "no", "0", "0.0"), False
)
_REPLY_COLUMNS = ("reply", "output", "response", "text")


@frozen
class Labelled:
    """`place` is as in `line 7`."""

    place: str
    id: str
    result: AgentResult
    rubric: Rubric
    passes: bool


def read_labels(
    context: Context, file: Path, rubric: str | None, label_column: str, *, calls: bool
) -> tuple[list[Labelled], int]:
    """The rows with a label, and how many have none yet. `rubric` is for rows without their own."""
    rows, labelled = rows_of(file, lambda path: read_text(context.path(str(path)))), []
    for place, given in rows:
        try:
            if not isinstance(given, Mapping):
                raise UsageError("it is not an object.", "Give each row a `reply` and a `label`.")
            row = {str(name).strip().casefold(): value for name, value in given.items()}
            if (passes := _label(row, label_column)) is not None:
                result, is_on_reply = _result(row)
                text = as_text(row.get("rubric")).strip() or (rubric or "").strip()
                if not text:
                    raise UsageError("it has no rubric.", "Pass --rubric, or add a `rubric` column.")
                asked = Rubric(text, is_on_reply, with_calls=calls and not is_on_reply)
                labelled.append(Labelled(place, as_text(row.get("id")).strip(), result, asked, passes))
        except UsageError as error:
            raise UsageError(f"{file.name}, {place}: {error.message}", error.next_step, code="bad_labels") from None
    if not labelled:
        raise UsageError(f"{file.name} has no row with a label.", "Label some pass, and some fail.", code="bad_labels")
    return labelled, len(rows) - len(labelled)


def _label(row: Mapping[str, Any], column: str) -> bool | None:
    if (name := column.strip().casefold()) not in row:
        advice = "The first row of a CSV file names the columns. --label-column picks another."
        raise UsageError(f"it has no {column!r}, only {', '.join(map(repr, list(row)[:10]))}.", advice)
    if (word := as_text(row[name]).strip().casefold()) and word not in _LABELS:
        raise UsageError(
            f"the label {word[:40]!r} is not known.", "Write pass or fail, true or false, yes or no, 1 or 0."
        )
    return _LABELS.get(word)


def _result(row: Mapping[str, Any]) -> tuple[AgentResult, bool]:
    """What is to be judged, and whether it is a single reply."""
    if messages := row.get("messages"):
        try:
            messages = json.loads(messages) if isinstance(messages, str) else messages
        except (ValueError, RecursionError):
            messages = None
        if not isinstance(messages, list):  # text would be taken for a path
            raise UsageError("its `messages` are not a JSON list.", "Give the conversation's messages.")
        return import_messages(messages), False
    if (column := next((name for name in _REPLY_COLUMNS if row.get(name) is not None), None)) is None:
        raise UsageError("it has nothing to judge.", "Give it a `reply`, or a conversation's `messages`.")
    return AgentResult(as_text(row.get("input")), as_text(row[column])), True
