"""What an engine rejects whatever its tables are. The parser accepts much of it, and refuses some SQL that is sound."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from invar_semantic.plan import aggregation
from invar_semantic.plan.lineage import Rejected, Scope, Trace, Unfollowed
from invar_semantic.plan.model import Rejection

_TEMPLATE = re.compile(r"\{[{%#\w]|%s\b|%\(\w+\)s")
_NEED_MORE = {"SELECT", "FROM", "WHERE", "JOIN", "ON", "AND", "OR", "NOT", "IN", "AS", "LIKE", "BETWEEN", "HAVING"}
_NEED_MORE |= {"GROUP BY", "ORDER BY", "LIMIT", "UNION", "EXCEPT", "INTERSECT", "WHEN", "THEN", "ELSE", "CASE"}
_NEED_MORE |= {"=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "/", "||"}
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.RAW_STRING, TokenType.NATIONAL_STRING)
# The library at hand may be older than the user's. These came with 3.44 and 3.46.
_NEWER_SQLITE = re.compile(r'near "order"|unrecognized token: "[\d.]+_', re.IGNORECASE)
_OLDEST_SQLITE = (3, 39)
_FROM_PARTS = "use strftime(), as in strftime('%Y', day)"
# By dialect, other engines' functions that are often written in it, each with what to write.
_FOREIGN = {
    "sqlite": {
        **dict.fromkeys(("year", "month", "day", "quarter", "hour", "minute", "dayofweek", "weekday"), _FROM_PARTS),
        **dict.fromkeys(("date_format", "to_char", "date_part", "datepart", "date_trunc"), _FROM_PARTS),
        **dict.fromkeys(("datediff", "date_diff", "timestampdiff"), "subtract two values of julianday()"),
        **dict.fromkeys(("dateadd", "date_add", "date_sub"), "use date(), as in date(day, '+1 month')"),
        **dict.fromkeys(("now", "getdate", "curdate"), "use datetime('now') or date('now')"),
        **dict.fromkeys(("nvl",), "use coalesce()"),
        **dict.fromkeys(("greatest", "least"), "use max() or min() with several arguments"),
        "len": "use length()",
    },
    "postgres": {
        **dict.fromkeys(("year", "month", "day", "quarter", "datepart"), "use EXTRACT, as in EXTRACT(YEAR FROM day)"),
        **dict.fromkeys(("strftime", "date_format"), "use to_char()"),
        **dict.fromkeys(("datediff", "timestampdiff", "julianday"), "subtract one date from the other"),
        **dict.fromkeys(("getdate", "curdate"), "use now() or CURRENT_DATE"),
        **dict.fromkeys(("ifnull", "nvl"), "use coalesce()"),
        "dateadd": "add an INTERVAL",
        "group_concat": "use string_agg()",
        "iif": "use CASE",
    },
    "mysql": {
        **dict.fromkeys(("strftime", "date_trunc", "date_part"), "use date_format() or EXTRACT"),
        "julianday": "use datediff()",
        "getdate": "use now()",
        "dateadd": "use date_add()",
        "string_agg": "use group_concat()",
        "iif": "use if()",
    },
}
_AGGREGATES = (exp.Sum, exp.Avg, exp.Count, exp.Min, exp.Max, exp.GroupConcat, exp.ArrayAgg, exp.Stddev, exp.Median)
_NEED_A_WINDOW = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.Lag, exp.Lead)
_COMPARISONS = (exp.In, exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
_BEFORE_GROUPING = {"join": "ON", "where": "WHERE", "group": "GROUP BY"}


def tokens_of(sql: str, dialect: Dialect) -> list[Token] | None:
    try:
        return dialect.tokenize(sql)
    except SqlglotError:
        return None


def rejections(sql: str, tokens: list[Token] | None, engine: str, *, is_parsed: bool) -> Iterator[Rejection]:
    """What the text alone shows. A template is not SQL yet, and so is not rejected."""
    if tokens is None:
        # Whether a backslash ends a text depends on the dialect, and on its settings.
        if "\\" not in sql and not _TEMPLATE.search(sql) and sql.count("'") % 2:
            yield Rejection("syntax", "a quote is never closed")
        return
    tokens = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
    is_query = bool(tokens) and tokens[0].token_type in (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN)
    if not is_query or (not is_parsed and _TEMPLATE.search(sql)):
        return
    if message := _cut_short(tokens) or (engine == "sqlite" and _asked_of_sqlite(sql)):
        yield Rejection("syntax", message)
    elif engine in ("postgres", "mysql", "tsql") and _has_spare_comma(tokens):
        yield Rejection("syntax", "a comma stands before FROM")
    yield from _foreign_functions(tokens, engine)


def check_placement(trace: Trace, scope: Scope, node: exp.Expr) -> None:
    """Of a call of an aggregate or a window function."""
    if isinstance(node, exp.Window):
        is_in_having = isinstance(node.find_ancestor(exp.Having, exp.Select), exp.Having)
        if clause := "HAVING" if is_in_having else _BEFORE_GROUPING.get(scope.clause):
            raise Rejected("misuse", f"{trace.text(node)} stands in {clause}: compute it in a subquery")
    elif isinstance(node, _NEED_A_WINDOW):
        raise Rejected("misuse", f"{trace.text(node)} needs OVER (...)")
    elif isinstance(node, exp.Sum | exp.Avg | exp.Min | exp.Max) and isinstance(node.this, exp.Star):
        raise Rejected("misuse", f"{trace.text(node)} needs a column")
    elif isinstance(node, exp.Count) and _has_too_many_arguments(trace, node):
        raise Rejected("misuse", "COUNT takes one argument: count the rows of a subquery that selects them")
    elif _is_aggregate(node):
        if scope.clause in _BEFORE_GROUPING and not _is_of_outer_rows(node, scope):
            advice = "filter on it in HAVING, or " if scope.clause == "where" else ""
            clause = _BEFORE_GROUPING[scope.clause]
            raise Rejected("misuse", f"{trace.text(node)} stands in {clause}: {advice}compute it in a subquery")
        inside = (it for it in node.walk(prune=lambda it: isinstance(it, exp.Query)) if it is not node)
        if not trace.speaks("oracle") and any(_is_aggregate(it) or isinstance(it, exp.Window) for it in inside):
            raise Rejected("misuse", f"{trace.text(node)} nests aggregates: compute the inner one in a subquery")


def check_width(wanted: int, found: int, what: str, *, is_whole: bool) -> None:
    """A star over a table that the catalog lists in part has more columns than it seems to."""
    if wanted != found:
        message = f"{what} differ in their number of columns, {wanted} and {found}"
        raise Rejected("misuse", message) if is_whole else Unfollowed(f"{message}, as the catalog lists them")


def check_subquery(select: exp.Select, width: int, *, is_whole: bool) -> None:
    """One that is compared with something has as many columns as that."""
    around = select.parent if isinstance(select.parent, exp.Subquery) else select
    test = around.parent
    is_compared = isinstance(test, _COMPARISONS) and around.arg_key in ("query", "expression")
    other = test.this if test and is_compared else None
    if isinstance(other, exp.Tuple | exp.Column | exp.AggFunc) and not select.args.get("kind"):
        wanted = len(other.expressions) if isinstance(other, exp.Tuple) else 1
        if is_whole or width > wanted:
            check_width(wanted, width, "a value and the subquery that it is compared with", is_whole=True)


def _has_too_many_arguments(trace: Trace, count: exp.Count) -> bool:
    """MySQL takes several after DISTINCT. Snowflake and Spark take them anyway."""
    if isinstance(count.this, exp.Distinct):
        return len(count.this.expressions) > 1 and trace.speaks("sqlite", "postgres", "duckdb", "tsql", "bigquery")
    return bool(count.expressions) and trace.speaks("sqlite", "postgres", "duckdb", "tsql", "bigquery", "mysql")


def _is_of_outer_rows(call: exp.Expr, scope: Scope) -> bool:
    """In a subquery, an aggregate of the enclosing SELECT's columns belongs to that SELECT."""
    columns = list(call.find_all(exp.Column)) if scope.outer else []
    return bool(columns) and not any(
        table.named(column.name.casefold()) and column.table.casefold() in ("", table.alias)
        for column in columns
        for table in scope.tables
    )


def _is_aggregate(node: exp.Expr) -> bool:
    """MIN and MAX of several arguments are SQLite's LEAST and GREATEST."""
    is_scalar = isinstance(node, exp.Min | exp.Max) and bool(node.expressions)
    return isinstance(node, _AGGREGATES) and not is_scalar and aggregation.is_plain_call(node)


def _cut_short(tokens: list[Token]) -> str:
    kinds = [token.token_type for token in tokens]
    if kinds.count(TokenType.L_PAREN) != kinds.count(TokenType.R_PAREN):
        return "its brackets do not match"
    word = " ".join(tokens[-1].text.upper().split())
    is_name = kinds[-1] in _QUOTED or kinds[-2:-1] in ([TokenType.DOT], [TokenType.ALIAS], [TokenType.COLON])
    return f"it ends in the middle, after {word}" if word in _NEED_MORE and not is_name else ""


def _has_spare_comma(tokens: list[Token]) -> bool:
    return any((a.token_type, b.token_type) == (TokenType.COMMA, TokenType.FROM) for a, b in pairwise(tokens))


def _asked_of_sqlite(sql: str) -> str:
    """Python's own SQLite parses the text, in an empty database where nothing is allowed."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        return ""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.set_authorizer(lambda *_: sqlite3.SQLITE_DENY)
        try:
            connection.execute(f"EXPLAIN {sql}")
        except (sqlite3.Error, ValueError) as error:
            message = str(error)
            is_syntax = message.endswith(("syntax error", "incomplete input", " not before"))
            if (is_syntax or message.startswith("unrecognized token")) and not _NEWER_SQLITE.match(message):
                return "" if message.startswith(('near "%"', 'unrecognized token: "{')) else f"SQLite says: {message}"
    return ""


def _foreign_functions(tokens: list[Token], engine: str) -> Iterator[Rejection]:
    lacking = _FOREIGN.get(engine, {})
    for place, token in enumerate(tokens[1:-2], 1):
        advice = lacking.get(token.text.lower())
        if advice and tokens[place + 1].token_type == TokenType.L_PAREN and _is_call(tokens, place):
            yield Rejection("function", f"{engine} has no function {token.text.upper()}: {advice}")


def _is_call(tokens: list[Token], place: int) -> bool:
    """Not a function of the user's own schema, nor an alias or a CTE with the names of its columns."""
    before_a_name = (TokenType.DOT, TokenType.ALIAS, TokenType.R_PAREN, TokenType.VAR, TokenType.IDENTIFIER)
    if tokens[place].token_type in _QUOTED or tokens[place - 1].token_type in before_a_name:
        return False
    end = next((at for at in range(place, len(tokens)) if tokens[at].token_type == TokenType.R_PAREN), place)
    return [token.token_type for token in tokens[end + 1 : end + 3]] != [TokenType.ALIAS, TokenType.L_PAREN]
