"""What is settled before invariants run: the SQL of short forms, and what each statement's text shows."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from attrs import astuple, evolve, field, frozen

from invar_core import Context, digest
from invar_sql.backend import Backend, QueryFailed, Refusal, Snapshot, TableSchema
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
    """With a `problem`, the statement is not sent."""

    invariant: Invariant
    problem: Problem | None = None
    doubts: Doubts = field(factory=Doubts)


def plans_for(
    invariants: Sequence[Invariant], snapshot: Snapshot, backend: Backend, context: Context | None
) -> list[Plan]:
    tables = cache(snapshot.tables)
    plans = [_with_sql(invariant, tables, backend) for invariant in invariants]
    statements = {plan.invariant.sql for plan in plans if not plan.problem}
    schema = {}
    if any(_needs_schema(sql, backend.dialect) for sql in statements):
        schema = {
            f"{table.schema}.{table.name}".removeprefix(".").lower(): [column.name.lower() for column in table.columns]
            for table in tables()
        }
    screened = _screened(statements, backend.dialect, schema, context)
    return [plan if plan.problem else Plan(plan.invariant, *screened[plan.invariant.sql]) for plan in plans]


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
    statements: set[str], dialect: str, schema: dict[str, list[str]], context: Context | None
) -> dict[str, tuple[Problem | None, Doubts]]:
    """From the cache where it can, which saves importing the parser."""
    stored = context.cache(NAMESPACE) if context else None
    key = digest(code_key(), repr(schema)) if stored else ""
    known = (stored.get(dialect, key) if stored else None) or {}
    by_digest = {digest(sql): sql for sql in statements}
    if new := by_digest.keys() - known.keys():
        from invar_sql.statements import doubts_about, screen

        known = {name: known[name] for name in by_digest.keys() - new}
        for name in new:
            problem = screen(by_digest[name], dialect)
            doubts = Doubts() if problem else doubts_about(by_digest[name], dialect, schema)
            known[name] = [problem and astuple(problem), astuple(doubts)]
        if stored:
            stored.put(dialect, key, known)
    return {
        sql: (Problem(*known[name][0]) if known[name][0] else None, Doubts(*known[name][1]))
        for name, sql in by_digest.items()
    }
