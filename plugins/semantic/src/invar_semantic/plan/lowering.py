"""From SQL text to a plan."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve
from sqlglot import Dialect, exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token

from invar_core import UsageError, describe_exception, nearest
from invar_semantic.catalog.model import Catalog, Value
from invar_semantic.plan import syntax
from invar_semantic.plan.declared_grain import declared_columns, judge_grain
from invar_semantic.plan.expressions import is_known_scalar
from invar_semantic.plan.lineage import Rejected, Relation, Scope, Trace, Unfollowed
from invar_semantic.plan.model import Column, Output, Plan, QuotedText, Rejection
from invar_semantic.plan.quoted_text import mark_double_quotes, with_single_quotes
from invar_semantic.plan.relations import LineageTracer
from invar_semantic.plan.table_functions import makes_rows
from invar_semantic.plan.tables import Tables
from invar_semantic.plan.views import Views, unread_parts

MAX_CHARACTERS = 200_000
_TOO_DEEP = "it is nested too deeply: brackets and subqueries may go 30 deep, and a chain of operators 200 long"
_WRITES = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command)


class Planner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._tables = Tables(catalog, Views(dialect_named(catalog.dialect) if catalog.dialect else None, self._trace))

    def _trace(self, dialect: Dialect) -> Trace:
        return LineageTracer(self._tables, dialect, divides_integers=dialect.TYPED_DIVISION, preferred=None).trace

    def plan(self, sql: str, dialect: str | None, request: Any, grain: Sequence[str] = ()) -> Plan:
        name = dialect or self._catalog.dialect
        parser = dialect_named(name)
        tracer = LineageTracer(
            self._tables,
            parser,
            # Where nobody names the dialect, it may be one that drops remainders.
            divides_integers=parser.TYPED_DIVISION or not name,
            preferred=getattr(request, "data_product_id", None),
        )
        trace, result, declared = tracer.trace, None, None
        query, rejections = None, list[Rejection]()
        text = sql.removeprefix("\ufeff")
        tokens = syntax.tokens_of(text, parser) if len(text) <= MAX_CHARACTERS else []
        try:
            result = tracer.query(query := _parse(text, tokens, parser), Scope())
            if not trace.sources and (call := _unknown_function(query, trace.engine)):
                raise Unfollowed(f"its figures come from the function {call.name}, and from no table of the catalog")
            if (columns := declared_columns(sql, grain)) is not None and not (trace.unknowns or trace.doubts):
                declared = judge_grain(trace, query, result, columns)
            trace.doubts += _sums_over_unfollowed_views(trace)
        except Unfollowed as reason:
            trace.doubts.append(str(reason))
            rejections += [reason.rejection] if isinstance(reason, Rejected) else []
        except RecursionError:
            trace.doubts.append(_TOO_DEEP)
        except Exception as error:
            trace.doubts.append(f"it could not be followed ({describe_exception(error)})")
        if texts := [node for node in trace.quoted_text if node.root() is query]:
            corrected = with_single_quotes(text, texts)
            quoted = QuotedText(tuple(dict.fromkeys(node.name for node in texts)), corrected)
            return evolve(self.plan(corrected, dialect, request, grain), sql=sql, quoted_text=quoted)
        unknowns = tuple(dict.fromkeys(trace.unknowns))
        missing = [
            f"the column {unknown.name} is not in the catalog" for unknown in unknowns if unknown.kind == "column"
        ]
        doubts = tuple(dict.fromkeys([*missing, *trace.doubts]))
        rejections[:0] = syntax.rejections(text, tokens, trace.engine, is_parsed=query is not None)
        plan = Plan(
            catalog=self._catalog,
            sql=sql,
            dialect=name,
            request=request,
            unknowns=unknowns,
            doubts=doubts,
            rejections=tuple(dict.fromkeys(rejections)),
            grain=declared,
        )
        # An unknown column may be the key or the filter that makes the query right, so nothing else is judged.
        if result is None or query is None or unknowns:
            return plan
        return _filled(plan, trace, result, query)


def dialect_named(name: str | None) -> Dialect:
    try:
        return Dialect.get_or_raise({"postgresql": "postgres"}.get((name or "").lower(), (name or "").lower()))
    except ValueError:
        hint = nearest(name or "", [known for known in Dialect.classes if known])
        raise UsageError(f"{name!r} is not a SQL dialect.", hint or "Give one such as postgres or sqlite.") from None


def _parse(sql: str, tokens: list[Token] | None, dialect: Dialect) -> exp.Expr:
    if len(sql) > MAX_CHARACTERS:
        raise Unfollowed(f"it is longer than {MAX_CHARACTERS:,} characters")
    if tokens is None:
        raise Unfollowed("it cannot be parsed: check that its quotes and comments are closed")
    try:
        parsed = dialect.parser().parse(tokens, sql)
    except ParseError as error:
        if isinstance(error.__context__, RecursionError):
            raise Unfollowed(_TOO_DEEP) from None
        where = error.errors[0] if error.errors else {}
        place = f" at line {where['line']}, near {where['highlight']!r}" if where.get("line") else ""
        raise Unfollowed(f"it cannot be parsed{place}: check its syntax and its dialect") from None
    statements = [statement for statement in parsed if statement and not isinstance(statement, exp.Semicolon)]
    if len(statements) != 1:
        raise Unfollowed(f"it holds {len(statements)} statements: give one query")
    if not isinstance(statements[0], exp.Query) or statements[0].find(*_WRITES):
        raise Unfollowed("it is not a read-only query: give one SELECT")
    mark_double_quotes(statements[0], sql)
    return statements[0]


def _sums_over_unfollowed_views(trace: Trace) -> list[str]:
    """Such a view may hide a join that repeats what is added up."""
    added = {column.source for it in trace.aggregates if it.function in ("SUM", "AVG") for column in it.columns}
    return [
        f"it adds up rows of the view {source.product}, which cannot be followed: {reason}"
        for source, reason in trace.unfollowed_views
        if source in added
    ]


def _unknown_function(query: exp.Expr, engine: str) -> exp.Expr | None:
    """A query with no table may still read rows that it makes itself, such as a series of dates."""
    calls = (call for call in query.find_all(exp.Anonymous) if not makes_rows(call, engine))
    return next((call for call in calls if not (query.find(exp.From) and is_known_scalar(call))), None)


def _filled(plan: Plan, trace: Trace, result: Relation, query: exp.Expr) -> Plan:
    shown = {index for _, value in result.outputs for term in value.terms for index in term.made_by}
    aggregates = list(trace.aggregates)
    for index in trace.in_ratios - shown:
        aggregates[index] = evolve(aggregates[index], is_in_ratio=True)
    for index in trace.misweighted:
        operands = tuple(evolve(operand, is_weighted=False) for operand in aggregates[index].operands)
        aggregates[index] = evolve(aggregates[index], operands=operands)
    unread_aggregates, unread_divisions = unread_parts(trace)
    aggregates = [aggregate for index, aggregate in enumerate(aggregates) if index not in unread_aggregates]
    constant = trace.facts.closure()
    pinned: dict[Column, Value | None] = {
        use.column: None for use in trace.uses if trace.attributes[use.column] in constant
    }
    pinned |= {
        condition.column: condition.values[0]
        for condition in trace.filters
        if condition.operator == "in" and len(condition.values) == 1
    }
    return evolve(
        plan,
        sources=tuple(trace.sources),
        tree=query,
        copies={
            key: value.origins[0]
            for key, (value, _) in trace.meanings.items()
            if value.origins and trace.attributes.get(value.origins[0]) == value.attribute
        },
        uses=tuple(dict.fromkeys(trace.uses)),
        outputs=tuple(
            Output(name, value.columns, any(term.is_aggregated for term in value.terms))
            for name, value in result.outputs
        ),
        aggregates=tuple(aggregates),
        group_keys=tuple(dict.fromkeys(trace.group_keys)),
        filters=tuple(dict.fromkeys(trace.filters)),
        pinned=pinned,
        joins=tuple(dict.fromkeys(trace.joins)),
        # Those of a view are not the query's to answer for.
        selects=tuple(select for select in trace.selects.values() if select.node.root() is query),
        combinations=tuple(dict.fromkeys(trace.combinations)),
        integer_divisions=tuple(it for index, it in enumerate(trace.divisions) if index not in unread_divisions),
        unfollowed_views={source.product: reason for source, reason in trace.unfollowed_views},
        guessed_names=tuple(dict.fromkeys(trace.guessed_names)),
        bare_columns=tuple({bare.sql: bare for bare in reversed(trace.bare_columns)}.values())[::-1],
        added_rates=tuple(dict.fromkeys(trace.added_rates)),
        truncations=tuple(dict.fromkeys(trace.truncations)),
    )
