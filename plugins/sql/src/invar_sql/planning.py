"""What is settled before invariants run: the SQL of short forms, and what each statement's text shows."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from attrs import astuple, evolve, field, frozen

from invar_core import Context, digest
from invar_sql.backend import Backend, Definition, QueryFailed, Refusal, Snapshot, TableSchema
from invar_sql.backend_text import mentions
from invar_sql.invariant import Invariant
from invar_sql.problems import Cause, Doubts, Problem
from invar_sql.stored import NAMESPACE, code_key

CAUSES = {
    Refusal.NOT_READ_ONLY: Cause.NOT_READ_ONLY,
    Refusal.TIMEOUT: Cause.TIMEOUT,
    Refusal.SQL_ERROR: Cause.ERROR,
    Refusal.CONNECTION: Cause.UNREACHABLE,
}
_OPENS_A_QUERY = re.compile(r"(?i)\b(select|from)\b")


@frozen
class Plan:
    """With a `problem`, the statement is not sent. `views` are those that it reads which have a subquery."""

    invariant: Invariant
    problem: Problem | None = None
    doubts: Doubts = field(factory=Doubts)
    views: Sequence[tuple[str, Doubts]] = ()


def plans_for(
    invariants: Sequence[Invariant], snapshot: Snapshot, backend: Backend, context: Context | None
) -> list[Plan]:
    tables = cache(snapshot.tables)
    plans = [_with_sql(invariant, tables, backend) for invariant in invariants]
    statements = {plan.invariant.sql for plan in plans if not plan.problem}
    # Reading definitions waits for the locks on their tables, so it is left out where no view is named.
    names_a_view = any(mentions(sql, table.name) for sql in statements for table in tables() if table.is_view)
    views = [found for found in snapshot.definitions() if found.is_view] if names_a_view else []
    behind = {
        sql: [view for view in _views_behind(sql, views) if _needs_schema(view.sql, backend.dialect)]
        for sql in statements
    }
    view_texts = {view.sql for found in behind.values() for view in found}
    schema = {}
    if view_texts or any(_needs_schema(sql, backend.dialect) for sql in statements):
        schema = {
            f"{table.schema}.{table.name}".removeprefix(".").lower(): [column.name.lower() for column in table.columns]
            for table in tables()
        }
    screened = _screened(statements, view_texts, backend.dialect, schema, context)

    def settled(invariant: Invariant) -> Plan:
        doubted = [(view.name, screened[view.sql][1]) for view in behind[invariant.sql]]
        problem, doubts = screened[invariant.sql]
        # A measure judges the row's values, so the row may always be there.
        is_excused = invariant.measure and problem and problem.cause == Cause.NEVER_HOLDS
        return Plan(invariant, None if is_excused else problem, doubts, doubted)

    return [plan if plan.problem else settled(plan.invariant) for plan in plans]


def _views_behind(sql: str, views: Sequence[Definition]) -> list[Definition]:
    """Those that the statement names, and those that they name."""
    texts, reached = [sql], []
    while texts:
        text = texts.pop()
        new = [view for view in views if mentions(text, view.name) and view not in reached]
        reached += new
        texts += [view.sql for view in new]
    return reached


def _needs_schema(sql: str, dialect: str) -> bool:
    """Only a subquery does, and a double quote in MySQL."""
    return bool(_OPENS_A_QUERY.search(sql.partition("(")[2])) or (dialect == "mysql" and '"' in sql)


def _with_sql(invariant: Invariant, tables: Callable[[], Sequence[TableSchema]], backend: Backend) -> Plan:
    if invariant.sql or not invariant.short_form:
        return Plan(invariant)
    from invar_sql.short_forms import write_sql

    try:
        return Plan(evolve(invariant, sql=write_sql(invariant.short_form, tables(), backend.dialect)))
    except QueryFailed as error:
        return Plan(invariant, Problem(CAUSES[error.refusal], backend.url.redact(str(error))))


def _screened(
    statements: set[str], view_texts: set[str], dialect: str, schema: dict[str, list[str]], context: Context | None
) -> dict[str, tuple[Problem | None, Doubts]]:
    """From the cache where it can, which saves importing the parser."""
    stored = context.cache(NAMESPACE) if context else None
    key = digest(code_key(), repr(schema)) if stored else ""
    known = (stored.get(dialect, key) if stored else None) or {}
    by_digest = {digest(sql, str(sql in statements)): sql for sql in statements | view_texts}
    if new := by_digest.keys() - known.keys():
        from invar_sql.statements import doubts_about, doubts_about_view, screen

        known = {name: known[name] for name in by_digest.keys() - new}
        for name in new:
            if (sql := by_digest[name]) in statements:
                problem = screen(sql, dialect)
                is_refused = problem and problem.cause != Cause.NEVER_HOLDS
                doubts = Doubts() if is_refused else doubts_about(sql, dialect, schema)
            else:
                problem, doubts = None, doubts_about_view(sql, dialect, schema)
            known[name] = [problem and astuple(problem), astuple(doubts)]
        if stored:
            stored.put(dialect, key, known)
    return {
        sql: (Problem(*known[name][0]) if known[name][0] else None, Doubts(*known[name][1]))
        for name, sql in by_digest.items()
    }
