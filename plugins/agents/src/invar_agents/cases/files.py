"""The rows of a dataset file."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

from invar_core import UsageError

MAX_BYTES = 64 * 2**20
FILE_PREFIX = "file://"
_MAX_INCLUDED = 1000
_LIST_KEYS = ("cases", "tests", "goldens", "samples")


class Row(NamedTuple):
    """`place` is for messages, as in `line 7`."""

    place: str
    value: Any


def bad_dataset(problem: str, advice: str = "") -> UsageError:
    return UsageError(problem, advice, code="bad_dataset")


def rows_of(file: PurePath, read: Callable[[PurePath], str]) -> list[Row]:
    """The file's name gives its format. As in promptfoo, a row `file://other.csv` stands for that file's rows."""
    rows, waiting = [], [(file, "", dict[str, Any]())]
    for current, prefix, inherited in waiting:
        if len(waiting) > _MAX_INCLUDED:
            raise bad_dataset(f"{file.name} includes itself, or over {_MAX_INCLUDED} files.", "Correct the file.")
        found, defaults = _parsed(current.name, read(current))
        for place, value in found:
            if isinstance(value, str) and value.startswith(FILE_PREFIX):
                other = current.parent / value.removeprefix(FILE_PREFIX)
                waiting.append((other, f"{other.name} ", _with_defaults(defaults, inherited)))
            else:
                rows.append(Row(prefix + place, _with_defaults(_with_defaults(value, defaults), inherited)))
    return rows


def _with_defaults(row: Any, defaults: dict[str, Any]) -> Any:
    """promptfoo's `defaultTest` adds its assertions to a case's own, and gives the values that the case lacks."""
    if not (defaults and isinstance(row, dict)):
        return row
    merged = defaults | row
    for key in defaults.keys() & row.keys():
        if type(row[key]) is type(defaults[key]) in (list, dict):
            merged[key] = defaults[key] + row[key] if isinstance(row[key], list) else defaults[key] | row[key]
    return merged


@lru_cache(maxsize=4)  # tests share files, and YAML is slow to read
def _parsed(name: str, text: str) -> tuple[list[Row], dict[str, Any]]:
    """The rows, and what the file says of them all."""
    if (reader := _READERS.get(PurePath(name).suffix.lower())) is None:
        raise bad_dataset(f"{name} is not a kind of dataset that Invar reads.", f"Use one of {', '.join(_READERS)}.")
    try:
        return _listed(document) if not isinstance(document := reader(text), Iterator) else (list(document), {})
    except RecursionError:
        raise bad_dataset(f"{name} is nested too deeply.", "Flatten its cases.") from None
    except (ValueError, csv.Error) as error:
        raise bad_dataset(f"{name} cannot be read: {error}.", "Correct the file.") from None


def _table(text: str) -> Iterator[Row]:
    # Spreadsheets write semicolons or tabs in some locales. The header decides, since prompts hold commas.
    text = re.sub(r"\Asep=.(?=\r?\n)", "", text)  # Excel's hint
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
    # The first may be a data frame's index.
    if any(cell.strip() and not column for column, cell in zip(header[1:], cells[1:], strict=False)):
        raise ValueError(f"{place} has a value in a column with no name. The first row must name the columns")
    return {column: cell.strip().replace("\r\n", "\n") for column, cell in zip(header, cells, strict=False) if column}


def _json_lines(text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):  # splitlines would also split at U+2028 inside a string
        if line.strip():
            try:
                yield Row(f"line {number}", json.loads(line, object_pairs_hook=_unique))
            except ValueError as error:
                raise ValueError(f"line {number} is not one JSON value ({getattr(error, 'msg', error)})") from None


def _json(text: str) -> object:
    return json.loads(text, object_pairs_hook=_unique) if text.strip() else None


def _yaml(text: str) -> object:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        document = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = str(getattr(error, "problem", None) or error).partition(" with value")[0].splitlines()[0]
        raise ValueError(f"{cause}{f' (line {mark.line + 1})' if mark else ''}") from None
    if _size(document, {}) > MAX_BYTES:
        raise ValueError(f"its aliases make it larger than {MAX_BYTES // 2**20} MiB")
    return document


def _size(value: object, known: dict[int, int]) -> int:
    """About the bytes that it would take with each alias written out."""
    if not isinstance(value, dict | list | tuple):
        return len(value) + 2 if isinstance(value, str) else 2
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        known[id(value)] = 2 + sum(_size(part, known) for part in parts)
    return known[id(value)]


def _listed(document: object) -> tuple[list[Row], dict[str, Any]]:
    defaults: Any = {}
    if isinstance(document, dict):
        _fill_templates(document)
        if not isinstance(defaults := document.get("defaultTest") or {}, dict) or "scenarios" in document:
            raise ValueError("Invar reads no scenarios, and no defaultTest from another file. Write the cases out")
        document = next((document[key] for key in _LIST_KEYS if key in document), document)
    if isinstance(document, str) and document.startswith(FILE_PREFIX):
        document = [document]
    if not isinstance(document, list | None):
        raise ValueError(f"it must be a list of cases, or hold one under {' or '.join(_LIST_KEYS)}")
    return [Row(f"case {number}", value) for number, value in enumerate(document or (), 1)], defaults


def _fill_templates(config: dict[str, Any]) -> None:
    """Put each of promptfoo's `assertionTemplates` in place of the references to it."""
    templates, tests = config.get("assertionTemplates"), config.get("tests")
    if not (isinstance(templates, dict) and isinstance(tests, list)):
        return
    known = {f"#/assertionTemplates/{name}": template for name, template in templates.items()}
    for test in (*tests, config.get("defaultTest")):
        if isinstance(test, dict) and isinstance(listed := test.get("assert"), list):
            test["assert"] = [known.get(str(one.get("$ref")), one) if isinstance(one, dict) else one for one in listed]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(f"the name {Counter(name for name, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return fields


# Each gives rows, or a document that holds them.
_READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys((".csv", ".tsv"), _table),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    **dict.fromkeys((".yaml", ".yml"), _yaml),
}
SUFFIXES = tuple(_READERS)
