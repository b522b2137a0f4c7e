"""A column of text that holds numbers, and is sorted or compared as text where that gives another order."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

from attrs import frozen
from sqlglot import exp

from invar_core import Severity
from invar_semantic.plan.model import Column, Plan
from invar_semantic.probes.inquiry import MAX_ROWS, Inquiry
from invar_semantic.probes.likeness import is_number
from invar_semantic.probes.parts import Stored, asked, corrected, not_null, replaced, stored
from invar_semantic.rules.declaring import Finding
from invar_semantic.rules.remedies import remedy

_SIGNS: dict[type, Callable[[Any, Any], bool]] = {
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_MIRRORED: dict[type, type] = {exp.LT: exp.GT, exp.LTE: exp.GTE, exp.GT: exp.LT, exp.GTE: exp.LTE}
# What a file has in place of a missing number.
_BLANKS = {"", "null", "none", "na", "n/a", "nan", "-", "?", "\\n"}


@frozen
class _Use:
    """`node` is what to cast, and `name` the column that it is or stands for. `bounds` are empty for a sort."""

    node: exp.Expr
    name: exp.Expr
    column: Column
    bounds: tuple[tuple[type, exp.Expr], ...] = ()
    only_lists: bool = False


def numbers_as_text(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)) or plan.request:
        return
    found = []
    casts: dict[int, exp.Expr] = {}
    for use in _uses(plan):
        with inquiry.probing(f"the order of {use.column}"):
            table, name = stored(plan, use.column.source), use.column.name
            if table.kind(name) != "string":
                continue
            question = f"misorders {[(sign.__name__, bound.name) for sign, bound in use.bounds]}"
            search = partial(_misordered, inquiry, table, use)
            if inquiry.decides(question, table.select(table.column(name)), search) and (values := search()):
                found.append((use, _witness(values, use)))
                has_all = len(values) < MAX_ROWS and not inquiry.finds(table.beyond_sample(name))
                casts |= _casts(use, values, has_all)
    is_wrong = False
    if casts and not all(use.only_lists for use, _ in found):
        with inquiry.probing("the answer with numbers in place of text"):
            repaired = replaced(plan.tree, casts)
            assert isinstance(repaired, exp.Query)
            is_wrong = inquiry.decides("changes", repaired, partial(_answers_differ, inquiry, plan.tree, repaired))
    for use, shown in found:
        step = remedy(
            "REWRITE_QUERY", "Cast it to a number.", sql=corrected(plan, casts) if id(use.node) in casts else None
        )
        evidence = {"variable": use.column.name, "data_product": use.column.product}
        severity = None if is_wrong and not use.only_lists else Severity.WARN
        yield Finding(f"{use.column} holds numbers as text, where {shown}.", evidence, (step,), severity)


def _answers_differ(inquiry: Inquiry, query: exp.Query, repaired: exp.Query) -> bool:
    """In their rows, whatever the order. Of long answers only the first rows are compared."""

    def answer(select: exp.Query) -> Counter[tuple[object, ...]]:
        limit = select.args.get("limit")
        count = limit.text("expression") or limit.text("count") if limit else ""
        rows = inquiry.rows(select, min(int(count), MAX_ROWS) if count.isdigit() else MAX_ROWS)
        return Counter(tuple(Decimal(text) if is_number(text) else text for text in map(str, row)) for row in rows)

    return answer(query) != answer(repaired)


def _uses(plan: Plan) -> Iterator[_Use]:
    for node in plan.tree.find_all(exp.Ordered, exp.Min, exp.Max, exp.Between, *_SIGNS):
        for value, bounds in _compared(node):
            name, query = value, node.parent.parent if node.parent else None
            if isinstance(node, exp.Ordered) and isinstance(query, exp.Select):
                name = _output_for(value, query)
            # MySQL compares text with a number as numbers, and other engines refuse to.
            is_numeric = plan.dialect != "sqlite" and any(not bound.is_string for _, bound in bounds)
            if (column := plan.origin(name)) and not is_numeric:
                only_lists = isinstance(node, exp.Ordered) and not plan.tree.args.get("limit") and query is plan.tree
                yield _Use(value, name, column, bounds, only_lists)


def _compared(node: exp.Expr) -> Iterator[tuple[exp.Expr, tuple[tuple[type, exp.Expr], ...]]]:
    def is_bound(value: exp.Expr) -> bool:
        return isinstance(value, exp.Literal) and is_number(value.name)

    if isinstance(node, exp.Between):
        if is_bound(node.args["low"]) and is_bound(node.args["high"]):
            yield node.this, ((exp.GTE, node.args["low"]), (exp.LTE, node.args["high"]))
    elif type(node) not in _SIGNS:
        if not node.expressions:
            yield node.this, ()
    elif is_bound(node.expression):
        yield node.this, ((type(node), node.expression),)
    elif is_bound(node.this):
        yield node.expression, ((_MIRRORED[type(node)], node.this),)


def _output_for(key: exp.Expr, select: exp.Select) -> exp.Expr:
    outputs = [] if select.is_star else select.selects
    for position, output in enumerate(outputs, 1):
        is_named = isinstance(key, exp.Column) and not key.table and output.alias.casefold() == key.name.casefold()
        if is_named or (key.is_int and key.name == str(position)):
            value: exp.Expr = output.unalias()
            return value
    return key


def _misordered(inquiry: Inquiry, table: Stored, use: _Use) -> list[str]:
    """Values among which text and numbers differ. None as soon as one is a word, since it is then no column of numbers.

    The first values mostly show it. Otherwise the least and greatest of each length show any misorder of whole numbers.
    """
    column = table.column(use.column.name)
    ends = table.select(exp.Min(this=column.copy()), exp.Max(this=column.copy())).where(not_null(column))
    values: set[Any] = set()
    for probe in (table.sample(column.name).select(column).distinct(), ends.group_by(exp.Length(this=column.copy()))):
        values.update(value for row in inquiry.rows(probe) for value in row)
        if not all(isinstance(it, str) and (is_number(it) or it.strip().lower() in _BLANKS) for it in values):
            return []
        if _witness(sorted(values), use):
            return sorted(values)
    return []


def _witness(values: list[str], use: _Use) -> str:
    numbers = list(filter(is_number, values))
    # A leading zero marks a code, such as a postcode, whose order is that of its text.
    if any(text[:1] == "0" and text[1:2].isdigit() for text in numbers):
        return ""
    for first, second in () if use.bounds else pairwise(numbers):
        if Decimal(first) > Decimal(second):
            return f"{first!r} sorts before {second!r}"
    for text in numbers if use.bounds else ():
        is_kept = all(_SIGNS[sign](text, bound.name) for sign, bound in use.bounds)
        if is_kept != all(_SIGNS[sign](Decimal(text), Decimal(bound.name)) for sign, bound in use.bounds):
            limits = " and ".join(bound.name for _, bound in use.bounds)
            return f"comparing with {limits} wrongly {'keeps' if is_kept else 'drops'} {text!r}"
    return ""


def _casts(use: _Use, values: list[str], has_all: bool) -> dict[int, exp.Expr]:
    select = use.node.parent_select
    # Under DISTINCT, some engines sort only by what is selected. A union is sorted by its outputs alone.
    if isinstance(use.node.parent, exp.Ordered) and (not select or select.args.get("distinct")):
        return {}
    value = use.name.copy()
    for blank in (text for text in values if not is_number(text)):
        value = exp.Nullif(this=value, expression=exp.Literal.string(blank))
    is_whole = has_all and all(text.strip().lstrip("+-").isdigit() for text in values if is_number(text))
    bounds = {id(bound): exp.Literal.number(bound.name.strip()) for _, bound in use.bounds if bound.is_string}
    return {id(use.node): exp.Cast(this=value, to=exp.DataType.build("BIGINT" if is_whole else "DOUBLE")), **bounds}
