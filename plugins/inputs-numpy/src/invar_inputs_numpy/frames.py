"""Shapes of pandas's series and data frames.

Each is a list of rows, and a row is its label and its cells. Where the index is the usual one, the label is a shift
from the row's position, so that shrinking the shifts to 0 leaves no index to write. A layout comes in three variants
with alike recipes: plain, with missing values, and with shifted labels. Inputs shrink towards the first.
"""

import typing
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from inspect import Parameter
from typing import Any, get_args, get_origin

import pandas as pd
from attrs import evolve, frozen

from invar_inputs_numpy.building import Call, Calls, Cells
from invar_inputs_numpy.cells import or_missing
from invar_inputs_numpy.columns import (
    Column,
    cells_of,
    declared_column,
    is_pandera,
    observed_column,
    pandera_column,
    schema_columns,
)
from invar_python.inputs import Choice, Field, Many, OneOf, Record, Scope, Shape, Unsupported

# These give labels that repeat, leave gaps, are out of order, or lack 0, as they are after a filter or a join.
_SHIFTS = (0, 1, -1, 2, 10)


def frame_shape(annotation: Any, scope: Scope) -> Shape | None:
    if annotation is pd.Timestamp or annotation is pd.Timedelta:
        value = Field("value", declared_column(None, annotation).shape(scope), Parameter.POSITIONAL_ONLY)
        return Record((value,), factory=_Time(annotation), is_transparent=False)
    is_annotated = get_origin(annotation) is typing.Annotated
    inner, *metadata = get_args(annotation) if is_annotated else (annotation,)
    cls = get_origin(inner) or inner
    is_library = isinstance(cls, type) and cls.__module__.partition(".")[0] in ("pandas", "pandera")
    if not (is_library and issubclass(cls, pd.DataFrame | pd.Series)):
        return None
    base = pd.Series if issubclass(cls, pd.Series) else pd.DataFrame
    observed = _observed([value for value in scope.examples if isinstance(value, base)])
    for schema in (*reversed(metadata), *map(scope.substituted, get_args(inner))):
        if declared := _declared(base, schema, observed):
            table, checks = declared
            return OneOf(tuple(evolve(shape, demands=checks) for shape in table.variants(scope)), is_complete=False)
    if not observed and base is pd.DataFrame:
        raise Unsupported("a DataFrame whose columns no doctest or schema gives")
    tables = observed or [Table(base, (declared_column(None, kind),)) for kind in (float, int)]
    return OneOf(tuple(shape for table in tables for shape in table.variants(scope)), is_complete=False)


def _declared(base: type, schema: Any, observed: Sequence["Table"]) -> "tuple[Table, tuple[Any, ...]] | None":
    """The layout that a schema gives, with the tests that a value must pass."""
    if is_pandera(schema):
        schema = schema.to_schema() if hasattr(schema, "to_schema") else schema
        named = schema.columns if base is pd.DataFrame else {schema.name: schema}
        index = pandera_column(schema.index.name, schema.index) if schema.index else None
        columns = tuple(pandera_column(name, column) for name, column in named.items())
        return Table(base, columns, index), (lambda value: schema.validate(value) is not None,)
    if base is pd.DataFrame:
        columns = tuple(schema_columns(schema))
    else:
        is_type = schema is not Any and not isinstance(schema, str | typing.TypeVar)
        columns = (declared_column(observed[0].columns[0].name if observed else None, schema),) if is_type else ()
    return (Table(base, columns, observed[0].index if observed else None), ()) if columns else None


def _observed(values: Sequence[Any]) -> list["Table"]:
    """One for each layout, with the cells of all the values that have it. An empty value has its dtypes by chance."""
    groups = defaultdict(list)
    for value in [value for value in values if not value.empty] or [value for value in values if _columns(value)]:
        groups[_layout(value)].append(value)
    return [
        evolve(table, columns=tuple(map(observed_column, _columns(pd.concat(group)))))
        for table, group in groups.items()
    ]


def _columns(value: Any) -> list[Any]:
    return [value] if isinstance(value, pd.Series) else [column for _, column in value.items()]


def _layout(value: Any) -> "Table":
    if any(axis.nlevels > 1 for axis in value.axes) or not all(axis.is_unique for axis in value.axes[1:]):
        raise Unsupported(f"a {type(value).__name__} with a MultiIndex, or with two columns of one name")
    is_usual = value.index.name is None and value.index.equals(pd.RangeIndex(len(value)))
    base = pd.Series if isinstance(value, pd.Series) else pd.DataFrame
    return Table(base, tuple(map(observed_column, _columns(value))), None if is_usual else observed_column(value.index))


@frozen
class Table(Cells):
    """A layout. `cls` is `Series` or `DataFrame`, and `index` is None for the usual one."""

    cls: type
    columns: tuple[Column, ...]
    index: Column | None = None

    @property
    def constants(self) -> tuple[Any, ...]:
        return tuple(column.name for column in self.columns) if self.cls is pd.DataFrame else ()

    def variants(self, scope: Scope) -> Iterator[Many]:
        label = self.index.shape(scope) if self.index else Choice(_SHIFTS[:1], is_complete=False)
        cells = [column.shape(scope) for column in self.columns]
        present = [OneOf((cell,), is_complete=False) for cell in cells]
        yield self._rows(label, present)
        if any(column.may_miss for column in self.columns):
            rows = zip(self.columns, cells, present, strict=True)
            yield self._rows(label, [or_missing(cell) if column.may_miss else whole for column, cell, whole in rows])
        if not self.index:
            yield self._rows(Choice(_SHIFTS, is_complete=False), present)

    def _rows(self, label: Shape, cells: Sequence[Shape]) -> Many:
        fields = tuple(Field(str(place), shape) for place, shape in enumerate((label, *cells)))
        return Many(self, Record(fields, "tuple", is_transparent=False))

    def make(self, call: Call, *parts: Any) -> Any:
        labels, *cells = ([row[place] for row in parts[0]] for place in range(len(self.columns) + 1))
        keywords = {}
        if self.index and (self.index.name is not None or not self.index.is_inferred(labels)):
            keywords["index"] = self.index.made(call, pd.Index, labels, **_named(self.index))
        elif self.index:
            keywords["index"] = labels
        elif any(labels):
            keywords["index"] = [abs(position + shift) for position, shift in enumerate(labels)]
        if self.cls is pd.Series:
            return self.columns[0].made(call, pd.Series, cells[0], **keywords, **_named(self.columns[0]))
        data = {
            column.name: column.values(own)
            if column.is_inferred(own)
            else column.made(call, pd.Series, own, **keywords)
            for column, own in zip(self.columns, cells, strict=True)
        }
        return call(pd.DataFrame, data, **keywords)

    def parts_of(self, value: Any) -> tuple[Any, ...]:
        given = {column.name: column for column in _columns(value)}
        own = [value] if self.cls is pd.Series else [given[column.name] for column in self.columns]
        labels = cells_of(value.index) if self.index else [0] * len(value)
        return (list(zip(labels, *map(cells_of, own), strict=True)),)

    def with_cells(self, shape: Any, column: str | None, change: Callable[[Shape], Shape]) -> Shape:
        label, *cells = shape.element.fields
        changed = (
            evolve(cell, shape=change(cell.shape)) if column in (None, str(own.name)) else cell
            for own, cell in zip(self.columns, cells, strict=True)
        )
        result: Shape = evolve(shape, element=evolve(shape.element, fields=(label, *changed)))
        return result


@frozen
class _Time(Calls):
    cls: type

    def make(self, call: Call, *parts: Any) -> Any:
        return call(self.cls, parts[0].isoformat() if self.cls is pd.Timestamp else parts[0])

    def parts_of(self, value: Any) -> tuple[Any, ...]:
        return tuple(cells_of(pd.Index([value])))


def _named(column: Column) -> dict[str, Any]:
    return {} if column.name is None else {"name": column.name}
