"""From what a source says of its tables to a catalog's text. What has to be inferred is marked, with the reason."""

import io
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import define, field
from ruamel.yaml import YAML

from invar_semantic.catalog.names import folded
from invar_semantic.catalog.shape import VERSION

_TYPES = {
    "integer": r"u?(tiny|small|medium|big|huge)?(int|serial)(eger|\d+)?( unsigned)?",
    "number": r"(real|double|float|numeric|bignumeric|decimal|number|money)\d*( .*)?",
    "date": r"date",
    "timestamp": r"(timestamp|datetime).*",
    "boolean": r"bool(ean)?",
    "string": r"n?(var)?char.*|.*text|string|uuid",
}
_LABELS = {"id", "key", "code", "no", "number", "zip", "fips", "year", "quarter", "month", "week", "day", "status"}
_RATIOS = {"rate", "ratio", "pct", "percent", "percentage", "share", "avg", "average", "mean", "median", "index", "per"}
_STOCKS = {"balance", "stock", "inventory", "headcount", "population"}
_AMOUNTS = {"amount", "total", "count", "quantity", "qty", "revenue", "cost", "price", "sales", "sum"}
_PLAIN = {"id", "amount", "total", "count", "quantity", "qty", "revenue", "sales"}
_PERIODS = {"year", "quarter", "month", "week", "day", "date", "period"}
_HEADER = "# A draft. Confirm or correct each entry marked is_guess or guessed, then remove the mark."


@define
class LinkDraft:
    """A foreign key, which holds its parent itself since names are settled last."""

    columns: tuple[str, ...]
    parent: "TableDraft" = field(repr=False, eq=id)
    to: tuple[str, ...]


@define(kw_only=True)
class TableDraft:
    """`columns` holds each variable's keys in the catalog.

    `guessed` has the reason for each of the catalog's `guessed` parts, and `doubts` say what else is uncertain.
    """

    name: str
    table: str
    description: str = ""
    columns: dict[str, dict[str, Any]] = field(factory=dict)
    sql: str | None = None
    grain: tuple[str, ...] = ()
    keys: list[tuple[str, ...]] = field(factory=list)
    time: str | None = None
    time_grains: tuple[str, ...] = ()
    references: dict[str, tuple["TableDraft", str]] = field(factory=dict, repr=False, eq=False)
    foreign_keys: list[LinkDraft] = field(factory=list)
    guessed: dict[str, str] = field(factory=dict)
    all_columns: bool = False
    entities: dict[str, str | None] = field(factory=dict)
    dimensions: dict[str, dict[str, Any]] = field(factory=dict)
    doubts: list[str] = field(factory=list)

    def known(self, column: str) -> str | None:
        """The column's name as it was first given."""
        if column in self.columns:
            return column
        return next((known for known in self.columns if folded(known) == folded(column)), None)

    def spelled(self, column: str) -> str:
        """The column's name as it was first given. A new one is added."""
        column = self.known(column) or column
        self.columns.setdefault(column, {})
        return column

    def column(self, name: str) -> dict[str, Any]:
        return self.columns[self.spelled(name)]

    def add_key(self, columns: Sequence[str]) -> None:
        """A unique key beside the grain. One that holds another key says nothing new."""
        key = tuple(map(self.spelled, columns))
        if key and not any(known and set(known) <= set(key) for known in (self.grain, *self.keys)):
            self.keys.append(key)

    def add_link(self, columns: Sequence[str], parent: "TableDraft", to: Sequence[str]) -> None:
        link = LinkDraft(tuple(map(self.spelled, columns)), parent, tuple(map(parent.spelled, to)))
        if len(link.columns) == 1:
            short = self.references.setdefault(link.columns[0], (parent, link.to[0]))
            if short[0] is parent and short[1] == link.to[0]:
                return
        if link not in self.foreign_keys:
            self.foreign_keys.append(link)

    def refers(self, column: str) -> bool:
        return column in self.references or any(column in link.columns for link in self.foreign_keys)


def type_of(declared: str) -> dict[str, str]:
    """A variable's `type`, where the engine's is a known one."""
    plain = re.sub(r"\(.*\)", "", declared).strip().lower()
    return next(({"type": kind} for kind, pattern in _TYPES.items() if re.fullmatch(pattern, plain)), {})


def complete(drafts: Sequence[TableDraft]) -> None:
    """Give each table a name of its own, and guess what the source left open."""
    taken: Counter[str] = Counter()
    for draft in drafts:
        base = draft.name = draft.name.replace(".", "_")
        while taken[folded(draft.name)]:
            taken[folded(base)] += 1
            draft.name = f"{base}_{taken[folded(base)]}"
        taken[folded(draft.name)] += 1
        _guess_grain(draft)
    owners = defaultdict(list)
    for draft in drafts:
        if len(draft.grain) == 1 and (key := _joined(draft.grain[0])) in ("id", *_own_keys(draft)):
            for spelling in _own_keys(draft) if key == "id" else {key}:
                owners[spelling].append(draft)
    for draft in drafts:
        for name in draft.columns:
            parents = owners.get(_joined(name), [])
            if not (draft.sql or draft.refers(name)) and len(parents) == 1 and parents[0] is not draft:
                draft.references[name] = (parents[0], parents[0].grain[0])
                draft.guessed[f"references.{name}"] = "from the column's name"
            _guess_role(draft, name)
        _guess_time(draft)


def render(drafts: Sequence[TableDraft], dialect: str | None, sections: Mapping[str, Any] | None = None) -> str:
    """`sections` are further keys of the top of the file."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width, yaml.representer.sort_base_mapping_type_on_output = True, sys.maxsize, False

    def flow(value: Any) -> str:
        if isinstance(value, str) and not value.isprintable():
            return json.dumps(value, ensure_ascii=False)
        is_text = isinstance(value, str)
        yaml.dump([value] if is_text else value, text := io.StringIO())
        return text.getvalue().strip()[1:-1] if is_text else text.getvalue().strip()

    lines = [_HEADER, f"version: {VERSION}", *([f"dialect: {dialect}"] if dialect else []), "", "data_products:"]
    for draft in drafts:
        keys = {
            "table": draft.table,
            "description": " ".join(draft.description.split()),
            "grain": list(draft.grain),
            "keys": [list(key) for key in draft.keys],
            "time": draft.time,
            "time_grains": list(draft.time_grains),
            "references": {name: f"{parent.name}.{key}" for name, (parent, key) in draft.references.items()},
            "foreign_keys": [
                {"columns": list(link.columns), "product": link.parent.name, "to": list(link.to)}
                for link in draft.foreign_keys
            ],
            "entities": draft.entities,
        }
        lines += [f"  {flow(draft.name)}:", *(f"    {key}: {flow(value)}" for key, value in keys.items() if value)]
        lines.append(f"    all_columns: {json.dumps(draft.all_columns)}")
        if draft.sql is not None:
            rows = [row.rstrip() for row in draft.sql.expandtabs().splitlines()]
            is_block = len(rows) > 1 and all(row.isprintable() for row in rows)
            lines.append(f"    sql: {'|-' if is_block else flow(draft.sql)}")
            lines += [f"      {row}".rstrip() for row in rows if is_block]
        if draft.guessed:
            lines.append(
                f"    guessed: {flow(list(draft.guessed))}  # {'; '.join(dict.fromkeys(draft.guessed.values()))}"
            )
        if draft.doubts:
            reasons = "".join(letter if letter.isprintable() else " " for letter in "; ".join(draft.doubts))
            lines.append(f"    is_guess: true  # {reasons}")
        lines.append("    variables:" if draft.columns else "    variables: {}")
        lines += [f"      {flow(name)}: {flow({'role': it['role'], **it})}" for name, it in draft.columns.items()]
        if draft.dimensions:
            lines += ["    dimensions:", *(f"      {flow(name)}: {flow(it)}" for name, it in draft.dimensions.items())]
        lines.append("")
    for key, section in (sections or {}).items():
        if isinstance(section, dict):
            lines += [f"{key}:", *(f"  {flow(name)}: {flow(entry)}" for name, entry in section.items()), ""]
        else:
            lines += [f"{key}: {flow(section)}", ""]
    return "\n".join(lines)


def _guess_grain(draft: TableDraft) -> None:
    keys = [name for name in draft.columns if _joined(name) in ("id", *_own_keys(draft))]
    # A view's `id` may well be that of a table whose rows it repeats.
    if not draft.grain and keys and draft.sql is None:
        draft.grain = (keys[0],)
        draft.guessed["grain"] = "from the column's name"


def _guess_role(draft: TableDraft, name: str) -> None:
    variable, words = draft.columns[name], _words(name)
    if "role" in variable:
        return
    kind = variable.get("type")
    if name in draft.grain or draft.refers(name) or kind not in (None, "integer", "number"):
        variable["role"] = "dimension"
        return
    if _RATIOS.intersection(words):
        variable["role"] = "indicator"
    elif _LABELS.intersection(words[-1:]) or not (kind or (_AMOUNTS | _STOCKS).intersection(words)):
        variable["role"] = "dimension"
    else:
        is_stock = _STOCKS.intersection(words) and not draft.sql and _may_have_periods(draft)
        variable |= {"role": "measure"} | ({"additive_over_time": False} if is_stock else {})
    # A number whose name ends so can hardly be anything else.
    if not (kind and _PLAIN.intersection(words[-1:]) and (_RATIOS | _STOCKS).isdisjoint(words)):
        variable["is_guess"] = True


def _may_have_periods(draft: TableDraft) -> bool:
    """Otherwise it holds one moment, whose stocks add up."""
    return any(
        variable.get("type") in ("date", "timestamp")
        or (_PERIODS | {"time", "at", "dt", "as", "snapshot"}).intersection(_words(name))
        for name, variable in draft.columns.items()
    )


def _guess_time(draft: TableDraft) -> None:
    dated = [name for name, it in draft.columns.items() if it.get("type") in ("date", "timestamp")]
    in_grain = [name for name in draft.grain if name in dated or _PERIODS.intersection(_words(name)[-1:])]
    candidates = in_grain or dated
    if not (draft.time or draft.sql) and len(candidates) == 1:
        draft.time = candidates[0]
        draft.guessed["time"] = "the only column that could be the time"


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _joined(name: str) -> str:
    return folded(name).replace("_", "").replace(" ", "")


def _own_keys(draft: TableDraft) -> set[str]:
    name = _joined(re.sub(r"^(dim|fct|fact)_", "", draft.table.rpartition(".")[2]))
    return {f"{stem}id" for stem in (name, name.removesuffix("s"), re.sub("ies$", "y", name))}
