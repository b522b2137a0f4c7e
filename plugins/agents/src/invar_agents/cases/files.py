"""The rows of a dataset file."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from invar_core import UsageError

MAX_BYTES = 64 * 2**20
_LIST_KEYS = ("cases", "tests", "goldens", "samples")


class Row(NamedTuple):
    """`place` is for messages, as in `line 7`."""

    place: str
    value: Any


def bad_dataset(problem: str, advice: str = "") -> UsageError:
    return UsageError(problem, advice, code="bad_dataset")


def rows_in(name: str, text: str) -> list[Row]:
    """The file's name gives its format. Raises `UsageError`."""
    if (reader := _READERS.get(PurePath(name).suffix.lower())) is None:
        raise bad_dataset(f"{name} is not a kind of dataset that Invar reads.", f"Use one of {', '.join(_READERS)}.")
    try:
        return list(reader(text))
    except RecursionError:
        raise bad_dataset(f"{name} is nested too deeply.", "Flatten its cases.") from None
    except (ValueError, csv.Error) as error:
        raise bad_dataset(f"{name} cannot be read: {error}.", "Correct the file.") from None


def _table(text: str) -> Iterator[Row]:
    # Spreadsheets write semicolons or tabs in some locales. The header decides, since prompts hold commas.
    first_line = next((line for line in text.splitlines() if line.strip()), "")
    delimiter = max(",;\t", key=re.sub(r'"[^"]*"', "", first_line).count)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, skipinitialspace=True)
    header: list[str] = []
    line = 1
    try:
        for cells in reader:
            place, line = f"line {line}", reader.line_num + 1
            if not any(map(str.strip, cells)):
                continue
            if header:
                yield Row(place, _fields(header, cells, place))
            else:
                header = [cell.strip() for cell in cells]
                _unique([(column.casefold(), None) for column in header if column])
    except csv.Error as error:
        raise ValueError(f"the quotes from line {line} on do not pair up ({error})") from None


def _fields(header: list[str], cells: list[str], place: str) -> dict[str, str]:
    if any(map(str.strip, cells[len(header) :])) or any(header[len(cells) :]):
        raise ValueError(
            f"{place} has {len(cells)} cells, and the header has {len(header)}. "
            "The first row names the columns, and a cell that holds a comma needs quotes"
        )
    return {column: cell.replace("\r\n", "\n") for column, cell in zip(header, cells, strict=False) if column}


def _json_lines(text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):  # splitlines would also split at U+2028 inside a string
        if line.strip():
            try:
                yield Row(f"line {number}", json.loads(line, object_pairs_hook=_unique))
            except ValueError as error:
                raise ValueError(f"line {number} is not one JSON value ({getattr(error, 'msg', error)})") from None


def _json(text: str) -> Iterator[Row]:
    return _listed(json.loads(text, object_pairs_hook=_unique) if text.strip() else None)


def _yaml(text: str) -> Iterator[Row]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return _listed(YAML(typ="safe", pure=True).load(text))
    except (YAMLError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = str(getattr(error, "problem", None) or error).partition(" with value")[0].splitlines()[0]
        raise ValueError(f"{cause}{f' (line {mark.line + 1})' if mark else ''}") from None


def _listed(document: object) -> Iterator[Row]:
    if isinstance(document, dict):
        document = next((document[key] for key in _LIST_KEYS if key in document), document)
    if not isinstance(document, list | None):
        raise ValueError(f"it must be a list of cases, or hold one under {' or '.join(_LIST_KEYS)}")
    return (Row(f"case {number}", value) for number, value in enumerate(document or (), 1))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(f"the name {Counter(name for name, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return fields


_READERS: dict[str, Callable[[str], Iterator[Row]]] = {
    **dict.fromkeys((".csv", ".tsv"), _table),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    **dict.fromkeys((".yaml", ".yml"), _yaml),
}
