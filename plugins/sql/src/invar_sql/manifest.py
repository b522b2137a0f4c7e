"""Invariants as users write them: a YAML manifest, or a .sql file with a header of comments."""

import re
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import attrs
from attrs import field, frozen, validators

from invar_core import Location, Severity, UsageError, load_all, read_text, structure
from invar_sql.documents import MAX_BYTES, YamlDocument, malformed
from invar_sql.form_entries import AcceptedValues, Freshness, Limits, Pattern, Range, Relationships, Totals
from invar_sql.invariant import ExtendedForm, Invariant, Kind, ShortForm
from invar_sql.settings import InvariantSettings, valid_timeout

_FORMS = get_args(Kind)
_LISTS = {"tags", "mask", "not_null", "unique", "column", "field", "by"}
_SQL_KEYS = {"sql", "where", "expression", "sum"}
_READ_AS_WRITTEN = ("range", "pattern", "freshness", "row_count", "totals")
_HEADER_KEY = re.compile(
    r"(name|description|severity|tags|tolerate|fail_if|warn_if|timeout|mask)s?\s*:(.*)", re.IGNORECASE
)
_HEADER = re.compile(r"(?s)(?:\s+|--[^\n]*|/\*.*?\*/)*+")
_COMMENT_MARKS = re.compile(r"^[\s/*-]+|\*/\s*$")
# In any comment or line of its own, and however it is spelt: masking too much does no harm.
_STRAY_MASK = re.compile(
    r"""(?imx) (?: (?:--|\#|/\*|^[ \t*]*+) [ \t]*+ m[ask]{2,4}(?:ed|ing)? [ \t]*+[:=]
    | (?:--|/\*)[^\n]{0,200}?\bmasks?[ \t]*+:
    | --[ \t]*+masks?[ \t](?=[\w.]++(?:[ \t]*+,[ \t]*+[\w.]++)*+[ \t]*+$) ) ([^\n*]*)"""
)
_SEVERITIES = {"error": Severity.BLOCK, "warning": Severity.WARN}


@frozen(kw_only=True)
class _Entry:
    name: str = ""
    description: str = ""
    sql: str = ""
    severity: Literal["error", "block", "warn", "warning", "info"] = "error"
    tags: tuple[str, ...] = ()
    tolerate: int = field(default=0, validator=validators.ge(0))
    fail_if: str = ""
    warn_if: str = ""
    measure: str = ""
    timeout: float | None = field(default=None, validator=validators.optional(valid_timeout))
    mask: tuple[str, ...] = ()
    table: str = ""
    where: str = ""
    not_null: tuple[str, ...] = ()
    unique: tuple[str, ...] = ()
    accepted_values: AcceptedValues | None = None
    relationships: Relationships | None = None
    range: Range | None = None
    expression: str = ""
    pattern: Pattern | None = None
    freshness: Freshness | None = None
    row_count: Limits | None = None
    totals: Totals | None = None

    def __attrs_post_init__(self) -> None:
        given = [key for key in ("sql", *_FORMS) if getattr(self, key)]
        if len(given) != 1:
            found = f"has {' and '.join(given)}" if given else "has none"
            raise ValueError(f"an invariant needs exactly one of sql, {', '.join(_FORMS)}; this one {found}")
        if self.sql and not self.name.strip():
            raise ValueError("an invariant with `sql` needs a `name`")
        if self.sql and (self.table or self.where):
            raise ValueError("`table` and `where` belong to the short forms, and do nothing beside `sql`")
        if not self.sql and not self.table:
            raise ValueError(f"`{given[0]}` needs a `table` beside it")

    def short_form(self) -> ShortForm | None:
        shared: dict[str, Any] = {"table": self.table, "where": self.where}
        if accepted := self.accepted_values:
            return ShortForm(kind="accepted_values", columns=accepted.column, values=accepted.values, **shared)
        if link := self.relationships:
            return ShortForm(kind="relationships", columns=link.column, to=link.to, fields=link.field, **shared)
        if self.unique:
            return ShortForm(kind="unique", columns=self.unique, **shared)
        return ShortForm(kind="not_null", columns=self.not_null, **shared) if self.not_null else self._extended_form()

    def _extended_form(self) -> ExtendedForm | None:
        form = partial(ExtendedForm, table=self.table, where=self.where, columns=())
        if self.range:
            return form(kind="range", columns=self.range.column, bounds=self.range.bounds)
        if self.row_count:
            return form(kind="row_count", bounds=self.row_count.bounds)
        if self.freshness:
            return form(kind="freshness", columns=self.freshness.column, within=self.freshness.within)
        if self.pattern:
            from invar_sql.patterns import like_as_regex, portable

            portable(regex := self.pattern.regex or like_as_regex(self.pattern.like))
            return form(kind="pattern", columns=self.pattern.column, regex=regex)
        if own := self.totals:
            other = own.equals
            return form(
                kind="totals",
                sum=own.sum.strip(),
                columns=own.by,
                to=other.table,
                to_sum=other.sum.strip() or own.sum.strip(),
                fields=other.by or own.by,
                to_where=other.where,
                tolerance=own.tolerance.strip(),
            )
        return form(kind="expression", expression=self.expression) if self.expression else None

    def invariant(self, location: Location, settings: InvariantSettings, mask: tuple[str, ...] = ()) -> Invariant:
        form = self.short_form()
        stray = _STRAY_MASK.findall("\n".join((self.sql, self.where, self.expression, self.description)))
        mask = (*settings.mask, *mask, *self.mask, *(name for listed in stray for name in _names(listed)))
        return Invariant(
            name=self.name.strip() or (form.name if form else ""),
            sql=self.sql,
            description=self.description.strip() or (form.description if form else ""),
            severity=_SEVERITIES.get(self.severity) or Severity(self.severity),
            tags=self.tags,
            tolerate=self.tolerate,
            fail_if=self.fail_if.strip(),
            warn_if=self.warn_if.strip(),
            measure=self.measure.strip(),
            timeout=self.timeout or settings.timeout,
            max_rows=settings.max_rows,
            mask=tuple(dict.fromkeys(mask)),
            location=location,
            short_form=form,
        )


@frozen(kw_only=True)
class _Manifest:
    version: Literal[1] = 1
    mask: tuple[str, ...] = ()
    invariants: tuple[Any, ...] = ()


_OPTIONAL_KEYS = {key for model in (_Entry, _Manifest, Limits, Totals) for key in attrs.fields_dict(model)}


def read_manifest(path: Path, name: str, settings: InvariantSettings) -> list[Invariant]:
    document = YamlDocument.read(path, name)
    data = {} if document.data is None else document.data
    place = () if isinstance(data, list) else ("invariants",)
    if isinstance(data, list):
        data = {"invariants": data}
    elif not isinstance(data, dict):
        raise document.error("expected `invariants:` with a list under it.")
    elif "antifailure" in path.name.lower() or ("invariants" in data and "services" in data):
        data = {key: data.get(key) for key in ("invariants", "mask")}  # the other keys are that tool's own
    if isinstance(version := data.get("version"), int) and version > 1:
        cause = f"the file has version {version}, and this Invar reads version 1."
        raise document.error(cause, "version", next_step="Upgrade Invar.")
    manifest = document.structured(_tidied(data), _Manifest)
    if manifest.mask and not manifest.invariants:
        advice = "Move it to `mask` in [tool.invar.invariants], which covers every file."
        raise document.error("this `mask` covers only this file, which has no invariant.", "mask", next_step=advice)

    def read_entry(index: int) -> Invariant:
        item = manifest.invariants[index]
        if not isinstance(item, dict):
            raise document.error("an invariant is a mapping, with keys such as `name` and `sql`.", *place, index)
        item = item | {
            key: _as_written(document, value, *place, index, key)
            for key, value in item.items()
            if key in _READ_AS_WRITTEN or (key in _SQL_KEYS and isinstance(value, str))
        }
        if isinstance(exactly := item.get("row_count"), str):
            item["row_count"] = {"min": exactly, "max": exactly}
        if isinstance(accepted := item.get("accepted_values"), dict) and isinstance(accepted.get("values"), list):
            item["accepted_values"] = accepted | {
                "values": document.as_written(*place, index, "accepted_values", "values")
            }
        entry = document.structured(_tidied(item), _Entry, *place, index)
        try:
            return entry.invariant(Location(name, document.line(*place, index)), settings, manifest.mask)
        except ValueError as error:
            raise document.error(f"{error}.", *place, index) from None

    return load_all(read_entry, range(len(manifest.invariants)))


def _as_written(document: YamlDocument, value: Any, *place: str | int) -> Any:
    """With the user's own text for each number, and with SQL comments that end with their line."""
    if isinstance(value, dict):
        return _tidied({key: _as_written(document, inner, *place, key) for key, inner in value.items()}, is_nested=True)
    if isinstance(value, str):
        return document.as_sql(*place) if place[-1] in _SQL_KEYS else value
    return document.as_written(*place) if isinstance(value, int | float) else value


def _tidied(data: dict[Any, Any], *, is_nested: bool = False) -> dict[Any, Any]:
    """An empty key is an absent one, and one name needs no brackets."""
    tidied: dict[Any, Any] = {}
    for key, value in data.items():
        if isinstance(value, dict) and not is_nested:
            tidied[key] = _tidied(value, is_nested=True)
        elif isinstance(value, str) and key in _LISTS:
            tidied[key] = (
                _names(value) if key == "mask" else [part.strip() for part in value.split(",") if part.strip()]
            )
        elif value is not None or key not in _OPTIONAL_KEYS:
            tidied[key] = value
    return tidied


def _names(listed: str) -> list[str]:
    return list(filter(None, (part.strip(" \t\r[]'\";.") for part in listed.split(","))))


def read_sql_file(path: Path, name: str, default_name: str, settings: InvariantSettings) -> Invariant:
    """The comments at the top describe the invariant, or set a key, as in `-- severity: warn`."""
    sql = read_text(path, max_bytes=MAX_BYTES)
    sql = sql.replace("\r\n", "\n").replace("\r", "\n")
    header = (found[0] if (found := _HEADER.match(sql)) else "").split("\n")
    if not sql.strip():
        raise malformed(name, 1, "the file is empty.", "Write a SELECT for the rows that should not exist.")
    keys: dict[str, Any] = {"name": default_name, "sql": sql}
    prose = []
    for number, comment in enumerate((_COMMENT_MARKS.sub("", line).strip() for line in header), 1):
        if not (match := _HEADER_KEY.fullmatch(comment)):
            prose.append(comment)
            continue
        key, value = match[1].lower(), match[2].strip()
        if key in keys.keys() - {"name"}:
            raise malformed(name, number, f"`{key}` is given twice.")
        try:
            keys[key] = {"tolerate": int, "timeout": float}.get(key, str)(value)
            structure(_tidied(keys), _Entry)
        except ValueError:
            raise malformed(name, number, f"{key}: expected a number, got {value!r}.") from None
        except UsageError as error:
            raise malformed(name, number, error.message) from None
    entry = structure(_tidied({"description": " ".join(filter(None, prose))} | keys), _Entry)
    try:
        return entry.invariant(Location(name, len(header)), settings)
    except ValueError as error:
        raise malformed(name, 1, f"{error}.") from None
