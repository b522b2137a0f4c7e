"""Whether one SELECT finds every row that another finds, judged by their text alone.

The engine is not known, since no database is opened. So only what means the same on every engine is recognised.
"""

import re

from sqlglot import TokenType, exp, tokenize
from sqlglot.errors import SqlglotError

from invar_sql.statements import parse_query

# Engines disagree on where these strings and comments end, and MySQL runs a comment that opens with /*!.
_AMBIGUOUS = re.compile(r"\\|\$\w*\$|/\*M?!|--[\d(]|#|(?s:/\*(?:(?!\*/).)*/\*)")
_VERBATIM = (TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.IDENTIFIER)
_ROW_BY_ROW = {"expressions", "from", "from_", "joins", "where", "order", "with", "with_"}


def canonical(sql: str) -> tuple[str, ...]:
    """The same for two statements that differ only in layout, comments and the letter case of words."""
    try:
        if not _AMBIGUOUS.search(sql):
            tokens = [token for token in tokenize(sql) if token.token_type != TokenType.SEMICOLON]
            written = ((sql[token.start : token.end + 1], token.token_type in _VERBATIM) for token in tokens)
            return tuple(text if is_verbatim else " ".join(text.lower().split()) for text, is_verbatim in written)
    except SqlglotError:
        pass
    return tuple(line.strip() for line in sql.splitlines() if line.strip())


def finds_as_much(old: str, new: str) -> bool | None:
    """False if `new` is `old` with a narrower filter, and None if that cannot be told."""
    if canonical(old) == canonical(new):
        return True
    before, after = _plain_select(old), _plain_select(new)
    if not (before and after) or _source(before) != _source(after):
        return None
    first, second = (where.this if (where := query.args.get("where")) else exp.true() for query in (before, after))
    return True if _implies(first, second) else False if _implies(second, first) else None


def covers_as_much(old: str, new: str) -> bool | None:
    """The same for two conditions, each of which may be empty."""
    return finds_as_much(*(f"SELECT * FROM t WHERE ({where or 'TRUE'}\n)" for where in (old, new)))


def _plain_select(sql: str) -> exp.Select | None:
    """One that gives a row for each row that its filter lets through, whichever columns it shows."""
    query = None if _AMBIGUOUS.search(sql) else parse_query(sql, "")
    if not isinstance(query, exp.Select) or any(value for key, value in query.args.items() if key not in _ROW_BY_ROW):
        return None
    # An alias can stand in for a column in the filter, and a function can fold or multiply rows.
    is_plain = all(isinstance(output, exp.Column | exp.Star) for output in query.expressions)
    return query if is_plain and not query.find(exp.DPipe) else None


def _source(query: exp.Select) -> tuple[str, ...]:
    bare = query.copy()
    bare.set("expressions", [exp.Star()])
    bare.set("where", None)
    bare.set("order", None)
    return canonical(bare.sql(comments=False))


def _implies(first: exp.Expr, second: exp.Expr) -> bool:
    """Whether `second` is true of every row of which `first` is. The rules hold with NULL too."""
    first, second = first.unnest(), second.unnest()
    if isinstance(second, exp.And):
        return all(_implies(first, part) for part in second.flatten())
    if isinstance(first, exp.Or):
        return all(_implies(part, second) for part in first.flatten())
    return (
        second == exp.true()
        or canonical(first.sql(comments=False)) == canonical(second.sql(comments=False))
        or (isinstance(first, exp.And) and any(_implies(part, second) for part in first.flatten()))
        or (isinstance(second, exp.Or) and any(_implies(first, part) for part in second.flatten()))
    )
