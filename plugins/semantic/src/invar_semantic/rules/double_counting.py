"""Rows that an aggregate meets more than once, or loses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import MAX_COPIES, remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.model import Aggregate, Operand, Plan, Source, Suspicion


def operands(plan: "Plan") -> "Iterator[tuple[Aggregate, Operand]]":
    """Every operand, with what a count of the many side's key in the same SELECT shows of the intent.

    Beside it, a count of the parent's key is meant to differ, and does not. A count of rows is meant to include the
    unmatched ones, as in `COUNT(*) - COUNT(l.id)`.
    """
    keys = {(id(aggregate.node.tables), key) for aggregate in plan.aggregates if (key := _counted_key(aggregate))}
    for aggregate in plan.aggregates:
        for operand in aggregate.operands:
            count = operand.suspicion
            if not (count and (id(aggregate.node.tables), count.counted) in keys):
                yield aggregate, operand
            elif _counted_key(aggregate) in count.sources:
                yield aggregate, evolve(operand, repetition="join", repeated_by=count.tables)
            elif count.kind == "unmatched" and not aggregate.columns:
                yield aggregate, evolve(operand, repetition=None, suspicion=evolve(count, kind="count", counted=None))
            else:
                yield aggregate, operand


def _counted_key(aggregate: "Aggregate") -> "Source | None":
    call = aggregate.node
    if aggregate.function != "COUNT" or aggregate.is_distinct or call.whole is not call.function:
        return None
    if not (call.is_plain_variable and aggregate.columns):
        return None
    column = aggregate.columns[0]
    return column.source if column.name in column.source.definition.grain else None


def take_rows_once(
    plan: "Plan", aggregates: "Sequence[Aggregate]", counted: "Mapping[Aggregate, Source] | None" = None, note: str = ""
) -> "Remediation":
    from invar_semantic.plan.repairs import with_each_row_once

    advice = "Take each row once: aggregate each table before the join, or use EXISTS where the join only filters."
    sql = with_each_row_once(plan, [*aggregates, *(counted or ())], counted or {}) if aggregates else None
    return remedy("PRE_AGGREGATE", f"{advice} {note}".strip(), sql=sql)


def _count_once(plan: "Plan") -> "tuple[Remediation, ...]":
    """A count beside a repaired figure follows that figure's table. If it names no table, both readings are given."""
    found = list(operands(plan))
    wrong = [
        aggregate
        for aggregate, operand in found
        if (operand.repetition in ("join", "chasm") and not (operand.suspicion and operand.suspicion.counted))
        or (operand.drops_equal_values and aggregate.is_distinct)
    ]
    figures = {(id(aggregate.node.tables), column.source) for aggregate in wrong for column in aggregate.columns}
    named, unnamed = dict["Aggregate", "Source"](), dict["Aggregate", "Source"]()
    for aggregate, operand in found:
        for source in operand.suspicion.sources if operand.suspicion else ():
            if operand.repetition or (id(aggregate.node.tables), source) in figures:
                (named if operand.repetition or aggregate.columns else unnamed).setdefault(aggregate, source)
    if not unnamed:
        return (take_rows_once(plan, wrong, named),)
    return (
        take_rows_once(plan, wrong, named | unnamed, "Here the counts take each of those rows once too."),
        take_rows_once(plan, wrong, named, "Here the counts still take every joined row."),
    )


class CountReadings:
    """The ways to read the open counts of a query, each as a query. The counts of one SELECT change together."""

    def __init__(self, plan: "Plan", found: "Sequence[tuple[Aggregate, Suspicion]]") -> None:
        self._plan, self._found = plan, found
        self._written: dict[tuple[int, Source], str | None] = {}

    def of(self, aggregate: "Aggregate", suspicion: "Suspicion") -> "tuple[Remediation, ...]":
        if not suspicion.counted:
            return ()
        many, sql = suspicion.counted.product, self._sql(aggregate, suspicion.counted)
        own = remedy("COUNT_MANY_SIDE", f"If you mean rows of {many}, count its key.", data_product=many, sql=sql)
        others = (
            remedy(
                "COUNT_EACH_ONCE",
                f"If you mean rows of {source.product}, count each once.",
                data_product=source.product,
                sql=self._sql(aggregate, source),
            )
            for source in suspicion.sources
        )
        return (own, *others)

    def _sql(self, aggregate: "Aggregate", source: "Source") -> str | None:
        from invar_semantic.plan.repairs import with_counts_of

        key = (id(aggregate.node.tables), source)
        if key not in self._written and len(self._written) < MAX_COPIES:
            counts = [
                other
                for other, suspicion in self._found
                if other.node.tables is aggregate.node.tables and source in (suspicion.counted, *suspicion.sources)
            ]
            self._written[key] = with_counts_of(self._plan, counts, source)
        return self._written.get(key)


def _evidence(aggregate: "Aggregate", operand: "Operand") -> dict[str, object]:
    return {
        "aggregation": aggregate.function,
        "variables": [str(column) for column in operand.columns],
        "repeated_by": list(operand.repeated_by),
    }


def _repeated(plan: "Plan", repetition: str) -> "list[tuple[Aggregate, Operand]]":
    return [(aggregate, operand) for aggregate, operand in operands(plan) if operand.repetition == repetition]


@query_rule(
    "JOIN_FAN_OUT",
    summary="A join repeats the rows that an aggregate reads.",
    reason="An invoice with five lines is in the join five times, and so is its total.",
    bad="SELECT SUM(i.Total) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    good="SELECT SUM(Total) FROM Invoice WHERE InvoiceId IN (SELECT InvoiceId FROM InvoiceLine)",
    next_step="Aggregate the other table before the join, or use EXISTS.",
    cannot_detect=("Where a name, an unknown grain or the intent decides, another rule warns instead.",),
)
def fan_out(plan: "Plan") -> Iterator[Finding]:
    found = _repeated(plan, "join")
    fixes = _count_once(plan) if found else ()
    readings = CountReadings(
        plan, [(aggregate, operand.suspicion) for aggregate, operand in found if operand.suspicion]
    )
    for aggregate, operand in found:
        others, count = " and ".join(operand.repeated_by), operand.suspicion
        if not (count and count.counted):
            message = f"{aggregate.sql} takes each value once for every matching row of {others}."
            yield Finding(message, _evidence(aggregate, operand), fixes)
            continue
        message = (
            f"{aggregate.sql} counts a row of {' or '.join(count.parents)} once for every matching row of {others}"
        )
        message += ", and once if there is none." if count.kind == "unmatched" else "."
        many_side, *each_once = readings.of(aggregate, count)
        yield Finding(message, _evidence(aggregate, operand), (*each_once, many_side))


@query_rule(
    "CHASM_TRAP",
    summary="Two facts are joined through a dimension that they share.",
    reason="Every row of one meets every row of the other with the same key, so each multiplies the other.",
    bad="SELECT SUM(l.Quantity) FROM InvoiceLine l JOIN PlaylistTrack p ON p.TrackId = l.TrackId",
    good="SELECT SUM(l.Quantity) FROM InvoiceLine l WHERE l.TrackId IN (SELECT TrackId FROM PlaylistTrack)",
    next_step="Aggregate each fact to the shared key, then join the results.",
)
def chasm(plan: "Plan") -> Iterator[Finding]:
    found = _repeated(plan, "chasm")
    fixes = _count_once(plan) if found else ()
    for aggregate, operand in found:
        others = " and ".join(operand.repeated_by)
        message = f"{aggregate.sql} reads a many-to-many join, whose rows are multiplied by {others}."
        yield Finding(message, _evidence(aggregate, operand), fixes)


@query_rule(
    "UNSAFE_ONE_TO_MANY_JOIN",
    summary="A ratio has a side that a one-to-many join repeats.",
    reason="One side grows with the number of matching rows, and the ratio still looks plausible.",
    bad="SELECT SUM(i.Total) / SUM(l.Quantity) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    good="SELECT (SELECT SUM(Total) FROM Invoice) / (SELECT SUM(Quantity) FROM InvoiceLine)",
    next_step="Aggregate the numerator and the denominator each on its own table, then divide.",
    cannot_detect=("A division in another SELECT than the join. JOIN_FAN_OUT blocks that query too.",),
)
def ratio_over_fan_out(plan: "Plan") -> Iterator[Finding]:
    found = [(aggregate, operand) for aggregate, operand in _repeated(plan, "join") if _is_side_of_ratio(aggregate)]
    fixes = _count_once(plan) if found else ()
    for aggregate, operand in found:
        others = " and ".join(operand.repeated_by)
        message = f"The ratio with {aggregate.sql} is skewed, since the join to {others} repeats that side's rows."
        yield Finding(message, _evidence(aggregate, operand), fixes)


def _is_side_of_ratio(aggregate: "Aggregate") -> bool:
    from sqlglot import exp

    node = aggregate.node.whole
    while node := node.find_ancestor(exp.Div, exp.SafeDivide, exp.Select):
        if isinstance(node, exp.Select):
            break
        if node.this.find(exp.AggFunc, exp.Column) and node.expression.find(exp.AggFunc, exp.Column):
            return True
    return False


@query_rule(
    "DISTINCT_DROPS_VALUES",
    summary="DISTINCT is applied to the values that are added, not to their rows.",
    reason="Two invoices with the same total become one, so DISTINCT is no cure for a join that repeats rows.",
    bad="SELECT SUM(DISTINCT i.Total) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    good="SELECT SUM(Total) FROM Invoice WHERE InvoiceId IN (SELECT InvoiceId FROM InvoiceLine)",
    next_step="Remove repeats by the table's key, not by the value.",
)
def distinct_values(plan: "Plan") -> Iterator[Finding]:
    found = [
        (aggregate, operand)
        for aggregate in plan.aggregates
        for operand in aggregate.operands
        if operand.drops_equal_values
    ]
    fixes = _count_once(plan) if found else ()
    for aggregate, operand in found:
        message = f"{aggregate.sql} takes different rows as one where their values are equal."
        yield Finding(message, _evidence(aggregate, operand), fixes)


@query_rule(
    "OVERLAPPING_TOTALS",
    summary="Totals that share rows are added together.",
    reason="A track on two playlists is in the total of both. So it is with distinct counts, and arms of a UNION ALL.",
    bad="SELECT SUM(n) FROM (SELECT COUNT(DISTINCT TrackId) AS n FROM PlaylistTrack GROUP BY PlaylistId) AS lists",
    good="SELECT COUNT(DISTINCT TrackId) FROM PlaylistTrack",
    next_step="Compute the overall figure from the rows themselves.",
)
def overlap(plan: "Plan") -> Iterator[Finding]:
    for aggregate, operand in _repeated(plan, "overlap"):
        message = f"{aggregate.sql} adds parts of {' and '.join(operand.repeated_by)} that can hold the same rows."
        yield Finding(message, _evidence(aggregate, operand))
