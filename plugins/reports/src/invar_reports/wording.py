"""Evidence in words for a person: names in place of keys, and nothing where there is no value."""

from collections.abc import Mapping
from typing import Any

from invar_core import Table
from invar_reports.values import split_evidence

# These hold the user's own names and values, which are shown as they are.
_USERS_OWN = {"args", "arguments"}


def label(key: object) -> str:
    """`is_declared` is "declared", and `runs_needed` is "runs needed"."""
    return str(key).removeprefix("is_").replace("_", " ")


def worded_evidence(evidence: Mapping[str, Any]) -> tuple[dict[str, str], list[Table]]:
    names, tables = split_evidence(evidence)
    facts = {label(key): _words(key, evidence[key]) for key in names if _has_value(evidence[key])}
    return facts, [_worded_table(table, isinstance(evidence.get(table.title), list | tuple)) for table in tables]


def worded(values: Mapping[str, Any], separator: str = "\n") -> str:
    return separator.join(f"{label(key)}: {_words(key, value)}" for key, value in values.items() if _has_value(value))


def _worded_table(table: Table, is_of_records: bool) -> Table:
    """Any other table holds rows of data, where a column's name is the user's and NULL is a value."""
    if not is_of_records:
        return Table(label(table.title), table.columns, table.rows)
    rows = (
        tuple(_words(key, cell) if _has_value(cell) else "-" for key, cell in zip(table.columns, row, strict=True))
        for row in table.rows
    )
    return Table(label(table.title), tuple(map(label, table.columns)), tuple(rows))


def _has_value(value: object) -> bool:
    return value is not None and value not in ([], (), {})


def _words(key: object, value: Any) -> str:
    if isinstance(value, Mapping):
        if key in _USERS_OWN:
            return ", ".join(f"{name}={given!r}" for name, given in value.items())
        return worded(value, "; ")
    if isinstance(value, list | tuple):
        items = ["none" if item is None else _words(key, item) for item in value]
        return ("\n" if any("," in item or len(item) > 40 for item in items) else ", ").join(items)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)
