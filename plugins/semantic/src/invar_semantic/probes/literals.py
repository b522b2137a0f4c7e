"""A literal that matches no value of its column, where the data shows what was meant.

The engine says whether it matches, so its collation counts. No match alone is no fault: a finding needs a near value, a
column of another kind, or the value in a neighbouring column.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from attrs import field, frozen
from sqlglot import exp

from invar_core import Remediation, Severity
from invar_semantic.plan.model import Column, Plan
from invar_semantic.probes.inquiry import MAX_ROWS, Inquiry, OutOfRows, Withheld
from invar_semantic.probes.likeness import (
    LONG_WORD,
    abbreviations,
    has_digit,
    is_number,
    is_plain_slip,
    plain,
    respellings,
    slips,
)
from invar_semantic.probes.parts import asked, corrected, not_null, replaced, stored
from invar_semantic.rules.declaring import Finding
from invar_semantic.rules.remedies import remedy

_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE)
_RESPELLING = (exp.Lower, exp.Upper, exp.Trim, exp.Paren)
_FEW_VALUES, _MAX_SHOWN, _MAX_LENGTH, _MAX_NEIGHBOURS = 25, 6, 80, 30
_CHEAP_TO_LIST = 300
_MAY_HAVE_ACCENT = dict.fromkeys(map(ord, "aeiouycdgklnrstz"), "_")
_SIZE_IN_BYTES = {"sqlite": "LENGTH(CAST({} AS BLOB))", "duckdb": "STRLEN({})"}


@frozen
class _Test:
    """`subject` is the column `name`, perhaps under LOWER, UPPER or TRIM, and `node` compares it with `literal`."""

    node: exp.Expr
    subject: exp.Expr
    name: exp.Expr
    column: Column
    literal: exp.Expr

    @property
    def text(self) -> str:
        return str(int(self.literal.this)) if isinstance(self.literal, exp.Boolean) else self.literal.name

    @property
    def is_pattern(self) -> bool:
        return isinstance(self.node, exp.Like | exp.ILike)


@frozen
class _Verdict:
    """`meant` is the one value to write instead, if there is one."""

    because: str
    near: list[str] = field(factory=list)
    meant: str | None = None
    severity: Severity | None = None


def unmatched_literals(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)):
        return
    tests, found = list(_tests(plan)), []
    written: defaultdict[str, set[str]] = defaultdict(set)
    for test in tests:
        written[str(test.column)].add(test.text)
    for test in tests:
        with inquiry.probing(f"the values compared with {test.column}"):
            verdict = _Probe(plan, inquiry, test).verdict()
            # A query that names the near value too is allowing for both spellings.
            if verdict and written[str(test.column)].isdisjoint(set(verdict.near) - {test.text}):
                found.append((test, verdict))
    repairs = [(test, verdict.meant, verdict.severity) for test, verdict in found if verdict.meant is not None]
    sure = {id(test.literal): exp.Literal.string(meant) for test, meant, severity in repairs if not severity}
    for test, verdict in found:
        shown = test.literal.sql(plan.dialect)
        evidence = {"variable": test.column.name, "data_product": test.column.product, "value": test.text}
        steps: tuple[Remediation, ...] = ()
        if verdict.meant is not None:
            meant = exp.Literal.string(verdict.meant)
            sql = corrected(plan, sure | {id(test.literal): meant})
            advice = f"Write {meant.sql(plan.dialect)}{', if that is what was meant' if verdict.severity else ''}."
            steps = (remedy("REWRITE_QUERY", advice, sql=sql, value=verdict.meant),)
        subject = replaced(test.subject, {id(test.name): exp.var(str(test.column))}).sql(plan.dialect)
        relation = "compares with" if isinstance(test.node, _ORDERINGS) else "matches"
        message = f"No value of {subject} {relation} {shown}: {verdict.because}."
        yield Finding(message, evidence | {"near": verdict.near}, steps, verdict.severity)


def _tests(plan: Plan) -> Iterator[_Test]:
    for node in plan.tree.find_all(*_EQUALITIES, *_ORDERINGS, exp.In, exp.Like, exp.ILike, exp.Case):
        if isinstance(node, exp.In):
            pairs = [(node.this, member) for member in node.expressions]
        elif isinstance(node, exp.Case):
            pairs = [(node.this, arm.this) for arm in node.args["ifs"] if node.this]
        elif isinstance(node, exp.Like | exp.ILike):
            pairs = [] if isinstance(node.parent, exp.Escape) else [(node.this, node.expression)]
        elif isinstance(node.expression, exp.Any | exp.All):
            listed = node.expression.this.unnest()
            pairs = [(node.this, member) for member in listed.expressions] if isinstance(listed, exp.Array) else []
        else:
            pairs = [(node.this, node.expression), (node.expression, node.this)]
        for subject, literal in (pair for whole in pairs for pair in _members(*whole)):
            literal = literal.unnest()
            literal = literal.this if _is_cast_to_text(literal) and literal.this.is_string else literal
            if not isinstance(literal, exp.Literal | exp.Boolean):
                continue
            name = subject = _without_default(subject, literal)
            while isinstance(name, _RESPELLING) and not name.args.get("expression"):
                name = name.this
            if column := plan.origin(name):
                yield _Test(node, subject, name, column, literal)
            elif _is_cast_to_text(name) and (column := plan.origin(name.this)) and column.variable.type == "string":
                yield _Test(node, subject, name.this, column, literal)


def _members(subject: exp.Expr, literal: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """`(a, b) = (1, 2)` compares two pairs."""
    are_rows = isinstance(subject, exp.Tuple) and isinstance(literal, exp.Tuple)
    return list(zip(subject.expressions, literal.expressions, strict=False)) if are_rows else [(subject, literal)]


def _is_cast_to_text(node: exp.Expr) -> bool:
    """One with a length may cut the text."""
    return isinstance(node, exp.Cast) and node.to.is_type("text", "varchar") and not node.to.expressions


def _without_default(subject: exp.Expr, literal: exp.Expr) -> exp.Expr:
    """`COALESCE(x, '') = 'a'` asks for x, as `x = 'a'` does. A pattern or an ordering may be meant for the default."""
    is_equality = not literal.find_ancestor(exp.Like, exp.ILike, *_ORDERINGS)
    if not (is_equality and isinstance(subject, exp.Coalesce) and literal.is_string):
        return subject
    are_others = all(it.is_string and plain(it.name) != plain(literal.name) for it in subject.expressions)
    return subject.this if are_others else subject


class _Probe:
    def __init__(self, plan: Plan, inquiry: Inquiry, test: _Test) -> None:
        self._plan, self._inquiry, self._test = plan, inquiry, test
        self._table = stored(plan, test.column.source)
        self._kind = self._table.kind(test.column.name)
        self._name = self._table.column(test.column.name)
        self._subject = replaced(test.subject, {id(test.name): self._name})

    def verdict(self) -> _Verdict | None:
        test, is_text = self._test, self._test.literal.is_string
        domain = test.column.variable.domain
        is_listed = domain and test.subject is test.name and test.text in map(str, domain.values)
        if is_listed or not test.text.strip():
            return None
        # A view's column may be masked, and not the table's that it copies.
        if self._inquiry.session.is_listed_in_a_mask(test.name.name):
            raise Withheld(f"{test.name.name} is masked")
        if self._kind in ("integer", "number") or (self._kind, self._inquiry.dialect) == ("boolean", "sqlite"):
            return self._text_against_numbers() if is_text and not test.is_pattern else None
        if self._kind not in ("string", "enum") or (is_text and isinstance(test.node, _ORDERINGS)):
            return None
        if not is_text:
            return self._number_against_text() if self._kind == "string" else None
        kind = type(test.node) if test.is_pattern else exp.EQ
        matching = self._table.select("1").where(kind(this=self._subject.copy(), expression=test.literal.copy()))
        if self._inquiry.finds(matching):
            return None
        judge = self._pattern if test.is_pattern else self._text
        return judge() if self._inquiry.decides("has a near value", matching, judge) else None

    def _text_against_numbers(self) -> _Verdict | None:
        text, values = self._test.text, self._table.select("1").where(not_null(self._name))
        if is_number(text) or text.lower().lstrip("+-") in ("nan", "inf", "infinity"):
            return None
        # SQLite keeps text in a column of any type. Other engines read the text as 0, or fail on it.
        if self._inquiry.dialect == "sqlite":
            is_text = exp.Typeof(this=self._name.copy()).eq("text")
            if self._inquiry.finds(self._table.select("1").where(is_text)):
                return None
        elif self._inquiry.dialect == "postgres":
            return None  # it has read the literal already, as it does money
        parents = self._test.column.source.definition.targets(self._test.column.name)
        hint = f", which refer to {parents[0]}. To find a row by its name, join that table" if parents else ""
        return _Verdict(f"it holds numbers{hint}") if self._inquiry.finds(values) else None

    def _number_against_text(self) -> _Verdict | None:
        values = self._first_values(self._test.column.name)
        if not values or any(is_number(value) or value.lstrip()[:1].isdigit() for value in values):
            return self._padded_number(values)
        first = exp.Substring(this=exp.Trim(this=self._name.copy()), start=exp.convert(1), length=exp.convert(1))
        if self._inquiry.finds(self._table.select("1").where(first.isin(*"0123456789"))):
            return None
        is_equality = not isinstance(self._test.node, _ORDERINGS) and self._test.subject is self._test.name
        near = self._showable(respellings(self._test.text, values)) if is_equality else []
        listed = f", but {self._some(values)}" if len(values) <= _MAX_SHOWN else ", only text"
        because = f"it holds no number{listed}"
        return _Verdict(because, near, near[0] if len(near) == 1 else None)

    def _padded_number(self, values: list[str]) -> _Verdict | None:
        """SQLite compares 2134 with a column of text as '2134', and so misses '02134'."""
        test = self._test
        if self._inquiry.dialect != "sqlite" or isinstance(test.node, _ORDERINGS) or not values or test.text in values:
            return None
        if self._inquiry.finds(self._table.select("1").where(self._subject.eq(test.literal))):
            return None
        equal = self._table.select(self._subject).distinct().where(exp.cast(self._subject, "REAL").eq(test.literal))
        if not self._inquiry.finds(equal):
            return None
        near = self._showable([value for value in self._texts(equal) if is_number(value)])
        return self._near("the column is text, and has", near)

    def _text(self) -> _Verdict | None:
        text, values = self._test.text, self._first_values(self._test.column.name, self._subject)
        candidates, is_cut = values, False
        if not respellings(text, values) and not self._are_all(values):
            alike = self._others(values)
            alike = self._alike(text) if alike is None else alike
            candidates, is_cut = list(dict.fromkeys([*values, *alike])), len(alike) >= MAX_ROWS
        if near := self._showable(respellings(text, candidates)):
            return self._near("it has", near)
        if near := self._showable(slips(text, candidates)):
            # Among names, the one that is a letter away is usually someone else.
            is_sure = is_plain_slip(text, near[0]) or self._is_category(values)
            return self._near("it has", near, None if is_sure else Severity.WARN)
        if is_cut:
            raise OutOfRows
        if text.lower() == "null" and self._inquiry.finds(self._table.select("1").where(self._name.is_(exp.null()))):
            return _Verdict("that is a text, and the column has NULLs, which only IS NULL finds")
        if verdict := self._in_neighbour(values) if values else None:
            return verdict
        return self._near("it has", self._showable(abbreviations(text, values)), Severity.WARN)

    def _pattern(self) -> _Verdict | None:
        text = self._test.text
        core = text.strip("%")
        if "%" in core or "\\" in core or not (wanted := plain(core)):
            return None
        is_open_before, is_open_after = text.startswith("%"), text.endswith("%")
        # Spaces beside a wildcard mark the end of a word, and are part of what is asked.
        if (is_open_before and core != core.lstrip()) or (is_open_after and core != core.rstrip()):
            return None
        candidates = values = self._first_values(self._test.column.name, self._subject)
        opening, closing = "%" * is_open_before, "%" * is_open_after

        def parts_meant() -> list[str]:
            parts = (_part_like(wanted, value, is_open_before, is_open_after) for value in candidates)
            return list(dict.fromkeys(f"{opening}{part}{closing}" for part in parts if part))

        if not parts_meant() and not self._are_all(values):
            others = self._others(values)
            candidates = self._alike(core, opening, closing) if others is None else others
            if not parts_meant() and len(candidates) >= MAX_ROWS:
                raise OutOfRows
        if near := self._showable(parts_meant()):
            return self._near("it has values like", near)
        if not (opening or closing):
            inside = self._showable([value for value in values if f" {wanted} " in f" {plain(value)} "])
            because = f"the pattern has no %, and the column has {self._some(inside)}"
            return _Verdict(because, inside[:_MAX_SHOWN], f"%{core}%", Severity.WARN) if inside else None
        typos = slips(core, dict.fromkeys(word for value in values for word in (value, *value.split())))
        return self._near(
            "it has values like", [f"{opening}{it}{closing}" for it in self._showable(typos)], Severity.WARN
        )

    def _in_neighbour(self, values: list[str]) -> _Verdict | None:
        """Sure only where the columns share few values, and that one is a key or this one a category."""
        test, table = self._test, self._table
        names = [it.name for it in table.schema.columns if table.kind(it.name) in ("string", "enum")]
        for name in [name for name in names if name != self._name.name][:_MAX_NEIGHBOURS]:
            try:
                theirs = self._first_values(name)
            except Withheld:
                continue
            if test.text in theirs:
                is_apart = len(set(theirs).intersection(values)) < len(theirs) / 4
                is_sure = is_apart and (table.is_unique({name}) or self._is_category(values))
                return _Verdict(f"that is a value of {name}", severity=None if is_sure else Severity.WARN)
        return None

    def _near(self, verb: str, near: list[str], severity: Severity | None = None) -> _Verdict | None:
        meant = near[0] if len(near) == 1 else None
        return _Verdict(f"{verb} {self._some(near)}", near[:_MAX_SHOWN], meant, severity) if near else None

    def _first_values(self, name: str, subject: exp.Expr | None = None) -> list[str]:
        return self._texts(self._table.sample(name).select(subject or self._table.column(name)).distinct())

    def _are_all(self, values: list[str]) -> bool:
        return len(values) < MAX_ROWS and not self._inquiry.finds(self._table.beyond_sample(self._test.column.name))

    def _is_category(self, values: list[str]) -> bool:
        return len(values) <= _FEW_VALUES and self._has_more_rows(max(len(values), len(values) * 3 // 2 - 1))

    def _has_more_rows(self, count: int) -> bool:
        return self._inquiry.finds(self._table.select("1").where(not_null(self._name)).offset(count))

    def _others(self, values: list[str]) -> list[str] | None:
        """All further values of a column that has few, which takes a cheaper scan. None if it has many."""
        if len(values) > _CHEAP_TO_LIST:
            return None
        others = self._texts(self._table.select(self._subject).distinct().where(self._subject.isin(*values).not_()))
        return others if len(others) < MAX_ROWS else None

    def _alike(self, text: str, opening: str = "", closing: str = "") -> list[str]:
        """The values of the whole column that may be near, found in one scan whose cheapest tests come first."""
        wanted, is_sqlite = plain(text), self._inquiry.dialect == "sqlite"
        value = exp.cast(self._subject, "TEXT") if self._kind == "enum" else self._subject
        # SQLite's LIKE ignores case already, but like its LOWER only in ASCII.
        folded = exp.Trim(this=value.copy()) if is_sqlite else exp.Lower(this=exp.Trim(this=value.copy()))
        loose = _escaped(wanted) if has_digit(text) else re.sub(r"[\W_]+", "%", wanted) + "%"
        size = _SIZE_IN_BYTES.get(self._inquiry.dialect, "OCTET_LENGTH({})").format(value.sql(self._inquiry.dialect))
        has_accent = exp.Length(this=value.copy()) < exp.var(size)
        options = [
            folded.like(f"{opening}{loose}{closing}"),
            exp.and_(has_accent, folded.like(f"{opening}{loose.translate(_MAY_HAVE_ACCENT)}{closing}")),
        ]
        if not text.isascii():
            spellings = (text.lower(), text.upper(), text.title(), text.capitalize())
            options += [value.like(f"{opening}{_escaped(spelling)}{closing}") for spelling in spellings]
        if not (has_digit(text) or opening or closing or len(wanted) > _MAX_LENGTH):
            # A slip leaves one half as it is, and all but a few letters in a row.
            half, gap = max((len(wanted) - 1) // 2, 1), 3 if len(wanted) >= LONG_WORD else 2
            halves = (f"{_escaped(wanted[:half])}%", f"%{_escaped(wanted[-half:])}")
            gapped = [f"{_escaped(wanted[:at])}%{_escaped(wanted[at + gap :])}" for at in range(len(wanted))]
            length = exp.Length(this=value.copy()).between(len(wanted) - 2, len(wanted) + 2)
            options.append(exp.and_(length, exp.or_(*map(folded.like, halves)), exp.or_(*map(folded.like, gapped))))
        return self._texts(self._table.select(self._subject).distinct().where(exp.or_(*options)))

    def _texts(self, probe: exp.Select) -> list[str]:
        return [value if isinstance(value, str) else str(value) for (value,) in self._inquiry.rows(probe)]

    def _showable(self, values: list[str]) -> list[str]:
        masker = self._inquiry.session.context.masker
        return sorted(value for value in values if masker.text(value, any_url=True, by_label=True) == value)

    def _some(self, values: list[str]) -> str:
        shown = [value for value in self._showable(values[:_FEW_VALUES]) if len(value) <= _MAX_LENGTH][:_MAX_SHOWN]
        return ", ".join(map(repr, shown)) or "a long text"


def _escaped(text: str) -> str:
    """Engines differ in how LIKE escapes, so a special character becomes any character."""
    return re.sub(r"[%\\]", "_", text)


def _part_like(wanted: str, value: str, is_open_before: bool, is_open_after: bool) -> str | None:
    """The part of `value`, as it is spelt there, that is `wanted` but for case and accents."""
    if wanted not in plain(value):
        return None
    if not (is_open_before or is_open_after):
        return value if plain(value) == wanted else None
    last = len(value) - len(wanted)
    starts = range(last + 1) if is_open_before and is_open_after else [last if is_open_before else 0]
    return next((part for at in starts if plain(part := value[at : at + len(wanted)]) == wanted), None)
