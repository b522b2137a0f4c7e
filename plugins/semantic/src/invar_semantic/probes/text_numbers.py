"""A column of text that holds numbers, and is sorted or compared as text where that gives another order."""

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

from attrs import frozen
from sqlglot import exp

from invar_core import Severity
from invar_semantic.plan.model import Column, Plan
from invar_semantic.probes.inquiry import Inquiry
from invar_semantic.probes.likeness import is_number
from invar_semantic.probes.parts import Stored, asked, corrected, not_null, stored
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
    found, casts = [], {}
    for use in _uses(plan):
        with inquiry.probing(f"the order of {use.column}"):
            table = stored(plan, use.column.source)
            if table.kind(use.column.name) != "string":
                continue
            about = table.select(table.column(use.column.name))
            question = f"misorders {[(sign.__name__, bound.name) for sign, bound in use.bounds]}"
            witness = partial(_witness, inquiry, table, use)
            if inquiry.decides(question, about, witness) and (shown := witness()):
                found.append((use, shown))
                casts[id(use.node)] = _as_number(use.name, _values(inquiry, table, use.column.name))
                casts |= {
                    id(bound): exp.Literal.number(bound.name.strip()) for _, bound in use.bounds if bound.is_string
                }
    for use, shown in found:
        # Under DISTINCT, some engines sort only by what is selected.
        select = use.node.parent_select
        can_cast = not (isinstance(use.node.parent, exp.Ordered) and select and select.args.get("distinct"))
        step = remedy("REWRITE_QUERY", "Cast it to a number.", sql=corrected(plan, casts) if can_cast else None)
        evidence = {"variable": use.column.name, "data_product": use.column.product}
        severity = Severity.WARN if use.only_lists else None
        yield Finding(f"{use.column} holds numbers as text, where {shown}.", evidence, (step,), severity)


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


def _values(inquiry: Inquiry, table: Stored, name: str) -> list[str]:
    """The first values, and the least and greatest of each length, which show any misorder of whole numbers.

    Empty as soon as one is a word: the column then is no column of numbers.
    """
    column = table.column(name)
    ends = table.select(exp.Min(this=column.copy()), exp.Max(this=column.copy())).where(not_null(column))
    values: list[Any] = []
    for probe in (table.sample(name).select(column).distinct(), ends.group_by(exp.Length(this=column.copy()))):
        values += [value for row in inquiry.rows(probe) for value in row]
        if not all(isinstance(it, str) and (is_number(it) or it.strip().lower() in _BLANKS) for it in values):
            return []
    return sorted(set(values))


def _witness(inquiry: Inquiry, table: Stored, use: _Use) -> str:
    numbers = list(filter(is_number, _values(inquiry, table, use.column.name)))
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


def _as_number(name: exp.Expr, values: list[str]) -> exp.Expr:
    value = name.copy()
    for blank in (text for text in values if not is_number(text)):
        value = exp.Nullif(this=value, expression=exp.Literal.string(blank))
    is_whole = all(text.strip().lstrip("+-").isdigit() for text in values if is_number(text))
    return exp.Cast(this=value, to=exp.DataType.build("BIGINT" if is_whole else "DOUBLE"))
