"""Users' values, figures and evidence as text and tables."""

import json
from collections.abc import Mapping
from typing import Any

from invar_core import Metric, Series, Table

# Padding matters in a key or a name. In long prose, quoting would only hide its line breaks.
_MAX_QUOTED = 80


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent)


def cell_text(value: Any) -> str:
    """Text is quoted where it could be taken for something else, as "NULL" and "" could."""
    if value is None:
        return "NULL"
    if not isinstance(value, str):
        return as_json(value)
    is_padded = value != value.strip() and len(value) <= _MAX_QUOTED
    return as_json(value) if is_padded or value.strip().strip('"').upper() in ("", "NULL") else value


def figure(value: float, unit: str = "") -> str:
    digits = f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return digits + (unit if unit in ("", "%") else f" {unit.strip()}")


def metric_text(metric: Metric) -> str:
    if metric.maximum is None or (metric.unit, metric.maximum) == ("%", 100):
        return figure(metric.value, metric.unit)
    return f"{figure(metric.value)} of {figure(metric.maximum, metric.unit)}"


def series_table(series: Series) -> Table:
    return Table(series.title, ("point", series.unit or "value"), series.points)


def split_evidence(evidence: Mapping[str, Any]) -> tuple[dict[str, str], list[Table]]:
    """Whatever has the shape of a table becomes one, and the rest named facts."""
    own = _table("", evidence)
    facts, tables = {}, [own] if own else []
    for key, value in evidence.items():
        if own and key in ("columns", "rows"):
            continue
        is_pair = isinstance(value, Mapping) and len(value) == 2
        if table := _table(str(key), value) if is_pair else _records(str(key), value):
            tables.append(table)
        elif isinstance(value, str):
            facts[key] = value
        else:
            compact = as_json(value)
            facts[key] = compact if len(compact) <= 100 else as_json(value, indent=2)
    return facts, tables


def _table(title: str, data: Mapping[str, Any]) -> Table | None:
    columns, rows = data.get("columns"), data.get("rows")
    if not (isinstance(columns, list | tuple) and isinstance(rows, list | tuple) and columns):
        return None
    if not all(isinstance(row, list | tuple) for row in rows):
        return None
    return Table(title, tuple(map(str, columns)), tuple(map(tuple, rows)))


def _records(title: str, items: object) -> Table | None:
    if not (isinstance(items, list | tuple) and items and items[0]):
        return None
    if not all(isinstance(item, Mapping) and item.keys() == items[0].keys() for item in items):
        return None
    return Table(title, tuple(map(str, items[0])), tuple(tuple(item[key] for key in items[0]) for item in items))


def headings(table: Table) -> list[str]:
    """One for each cell of the longest row, so that no cell is lost."""
    width = max(map(len, table.rows), default=0)
    return [*table.columns, *[""] * (width - len(table.columns))]
