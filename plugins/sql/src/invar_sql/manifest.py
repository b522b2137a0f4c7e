"""Invariants as users write them: a YAML manifest, or a .sql file with a header of comments."""

import re
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs import field, frozen, validators

from invar_core import Location, Severity, UsageError, load_all, read_text, structure
from invar_sql.documents import MAX_BYTES, YamlDocument, malformed
from invar_sql.invariant import Invariant, ShortForm
from invar_sql.settings import InvariantSettings, valid_timeout

_FORMS = ("not_null", "unique", "accepted_values", "relationships")
_LISTS = {"tags", "mask", "not_null", "unique", "column", "field"}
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
class _AcceptedValues:
    column: tuple[str]
    values: tuple[str | None, ...] = field(validator=validators.min_len(1))


@frozen(kw_only=True)
class _Relationships:
    column: tuple[str, ...] = attrs.field(validator=validators.min_len(1))
    to: str
    field: tuple[str, ...] = ()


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
    accepted_values: _AcceptedValues | None = None
    relationships: _Relationships | None = None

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
        return ShortForm(kind="not_null", columns=self.not_null, **shared) if self.not_null else None

    def invariant(self, location: Location, settings: InvariantSettings, mask: tuple[str, ...] = ()) -> Invariant:
        form = self.short_form()
        stray = _STRAY_MASK.findall("\n".join((self.sql, self.where, self.description)))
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
            key: document.as_sql(*place, index, key) for key in ("sql", "where") if isinstance(item.get(key), str)
        }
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
        elif value is not None or key not in {*attrs.fields_dict(_Entry), *attrs.fields_dict(_Manifest)}:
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
