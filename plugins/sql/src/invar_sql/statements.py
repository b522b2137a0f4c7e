"""What a statement's text shows before it is sent. This gives early, clear messages; the engine is the guard."""

import logging
import re
from itertools import groupby, pairwise

from attrs import evolve
from sqlglot import Dialect, exp, parse_one
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.tokenizer_core import Token, TokenType

from invar_sql.always_rows import always_returns_a_row
from invar_sql.mysql_traps import quoted_column, silent_mistake
from invar_sql.null_lists import null_probes, without_nulls
from invar_sql.problems import Cause, Doubts, Problem
from invar_sql.subqueries import Schema, misplaced_column

_QUERY_OPENERS = {"SELECT", "WITH", "FROM", "VALUES", "("}
_WRITE_OPENERS = {
    *("ALTER", "ANALYZE", "ATTACH", "BEGIN", "CHECKPOINT", "CLUSTER", "COMMENT", "COMMIT", "COPY", "CREATE", "DELETE"),
    *("DETACH", "DO", "DROP", "END", "EXPORT", "GRANT", "IMPORT", "INSERT", "INSTALL", "LOAD", "LOCK", "MERGE"),
    *("OPTIMIZE", "REFRESH", "REINDEX", "RENAME", "REPLACE", "RESET", "REVOKE", "ROLLBACK", "SAVEPOINT", "SET"),
    *("START", "TRUNCATE", "UPDATE", "USE", "VACUUM"),
}
_BLIND_TO_NULL = re.compile(r"(?i)(\bNOT\s+IN|[<>=]\s*ALL)\s*\(\s*(SELECT|WITH)\b")
_WRITING_FUNCTIONS = {"nextval", "setval"}

# Otherwise sqlglot prints the statements that it cannot parse.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def screen(sql: str, dialect: str) -> Problem | None:
    """Why the statement should not be sent, if its text shows that."""
    try:
        statements = _split(sql, dialect)
    except (SqlglotError, ValueError):
        return None
    trees = [_parsed(tokens, sql, dialect) for tokens in statements]
    for tokens, tree in zip(statements, trees, strict=True):
        if write := _write_in(tokens, tree):
            return Problem(Cause.NOT_READ_ONLY, f"{write} is not read-only, so the statement was not sent")
    if len(statements) != 1:
        return Problem(Cause.ERROR, f"an invariant is one statement, and this text has {len(statements) or 'none'}")
    return _fault_in(trees[0], sql, dialect) if trees[0] else None


def doubts_about(sql: str, dialect: str, schema: Schema) -> Doubts:
    if (query := parse_query(sql, dialect)) is None:
        if _BLIND_TO_NULL.search(sql):
            return Doubts("it could not be parsed, to see whether a NULL in its subquery hides rows; write NOT EXISTS")
        return Doubts()
    try:
        probes = null_probes(query, dialect)
        mistake = misplaced_column(query, schema) or (quoted_column(query, sql, schema) if dialect == "mysql" else "")
        return Doubts(mistake, probes, without_nulls(query, dialect) if probes else "")
    except RecursionError:
        return Doubts("it is nested too deeply to tell whether it can fail; split it up")


def doubts_about_view(definition: str, dialect: str, schema: Schema) -> Doubts:
    """`definition` is the view's SELECT, or its whole CREATE VIEW."""
    try:
        view = parse_one(definition, dialect)
        query = (view.expression if isinstance(view, exp.Create) else view).sql(dialect)
    except Exception:  # on odd input sqlglot raises more than its own errors
        query = definition
    return evolve(doubts_about(query, dialect, schema), as_written=query)


def _fault_in(query: exp.Expr, sql: str, dialect: str) -> Problem | None:
    if dialect == "mysql":
        if "/*!" in sql or "/*M!" in sql:  # the server runs what is in such a comment
            return None
        if mistake := silent_mistake(query, sql):
            return Problem(Cause.ERROR, mistake)
    if mistake := _comparison_with_null(query):
        return Problem(Cause.ERROR, mistake)
    try:
        if always_returns_a_row(normalize_identifiers(query.copy(), dialect), dialect):
            return Problem.never_holds(_rewrite(query, dialect))
    except RecursionError:
        pass
    return None


def _comparison_with_null(query: exp.Expr) -> str:
    for null in query.find_all(exp.Null):
        condition = null.parent
        if not condition or not condition.find_ancestor(exp.Where, exp.Having):
            continue
        if isinstance(condition, exp.EQ | exp.NEQ):
            return "a comparison with NULL is never true; write IS NULL or IS NOT NULL"
        if isinstance(condition, exp.In) and isinstance(condition.parent, exp.Not):
            return "NOT IN is never true with NULL in its list; take NULL out of the list"
    return ""


def row_limit(sql: str, dialect: str) -> str:
    """The number in the outermost LIMIT or FETCH, if there is one."""
    query = parse_query(sql, dialect)
    limit = query and query.args.get("limit")
    count = limit and (limit.expression or limit.args.get("count"))
    return count.name if isinstance(count, exp.Literal) else ""


def parse_query(sql: str, dialect: str) -> exp.Expr | None:
    """The tree of the one query in `sql`, if sqlglot can read it."""
    try:
        (tokens,) = _split(sql, dialect)
    except (SqlglotError, ValueError):
        return None
    return _parsed(tokens, sql, dialect)


def _split(sql: str, dialect: str) -> list[list[Token]]:
    runs = groupby(Dialect.get_or_raise(dialect).tokenize(sql), lambda token: token.token_type == TokenType.SEMICOLON)
    return [list(tokens) for is_semicolon, tokens in runs if not is_semicolon]


def _parsed(tokens: list[Token], sql: str, dialect: str) -> exp.Expr | None:
    if tokens[0].text.upper() not in _QUERY_OPENERS:
        return None
    try:
        return Dialect.get_or_raise(dialect).parser().parse(tokens, sql)[0]
    except Exception:  # on odd input sqlglot raises more than its own errors
        return None


def _write_in(tokens: list[Token], tree: exp.Expr | None) -> str:
    if (opener := tokens[0].text.upper().partition(" ")[0]) in _WRITE_OPENERS:
        return opener
    for token, following in pairwise(tokens):
        if token.token_type == TokenType.INTO and following.text.upper() in ("OUTFILE", "DUMPFILE"):
            return f"INTO {following.text.upper()}"
    for node in tree.walk() if tree else ():
        if isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge | exp.Create):
            return node.key.upper()
        if isinstance(node, exp.Into):
            return "SELECT INTO"
        if isinstance(node, exp.Lock):
            return "FOR UPDATE" if node.args.get("update") else "FOR SHARE"
        if isinstance(node, exp.Anonymous) and node.name.lower() in _WRITING_FUNCTIONS:
            return f"{node.name.lower()}()"
    return ""


def _rewrite(query: exp.Expr, dialect: str) -> str:
    """The statement that was probably meant, with a gap where only its author knows the condition."""
    if not isinstance(query, exp.Select) or query.args.get("group"):
        return ""
    outputs = [projection.unalias() for projection in query.expressions]
    match outputs:
        case [exp.Count(this=exp.Star() | exp.Literal())] if query.args.get("from_"):
            rows = query.select("*", append=False)
            rows.set("order", None)
            rows.set("limit", None)
            return rows.sql(dialect, comments=False)
        case [exp.Exists(this=exp.Query() as inner)] if not query.args.get("from_") and not query.ctes:
            return inner.sql(dialect, comments=False)
    if any(output.find(exp.AggFunc) and not output.find(exp.Query) for output in outputs):
        return query.having(exp.var("<what is wrong>")).sql(dialect, comments=False)
    return ""
