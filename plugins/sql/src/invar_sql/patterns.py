"""The `pattern` short form. Each engine has its own regular expressions, so a pattern is respelt in what they share."""

import re
import string
import warnings

from sqlglot import exp

from invar_sql.backend import QueryFailed, Refusal

_MAX_REPEAT = 255  # PostgreSQL's limit
_TOKEN = re.compile(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?.|(?:[*+?]|\{\d*,?\d*\})[?+]?|.")
_MEMBER = re.compile(r"(?s)(\\.|.)(?:-(\\.|.))?")
_CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": "\\ \t\n\r\f\v"}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}
# Elsewhere `$` also matches before a final line break.
_END = {"sqlite": r"\Z", "postgres": "$"}
_MATCHES = {
    "sqlite": "invar_regexp({pattern}, CAST({column} AS TEXT))",
    "postgres": 'CAST({column} AS TEXT) COLLATE "C" ~ {pattern}',
    "duckdb": "regexp_matches(CAST({column} AS VARCHAR), {pattern})",
    "mysql": "CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin REGEXP {pattern}",
}


def matches(column: str, regex: str, dialect: str) -> str:
    """SQL that is true where the regular expression is found in `column`."""
    if dialect not in _MATCHES:
        raise QueryFailed(Refusal.SQL_ERROR, f"`pattern` is not available for {dialect}; write the rule with `sql`")
    spelt = portable(regex, _END.get(dialect, r"\z"))
    # In hex, since a server's setting decides what a backslash in a string means.
    literal = f"_utf8mb4 X'{spelt.encode().hex()}'" if dialect == "mysql" else exp.Literal.string(spelt).sql(dialect)
    return _MATCHES[dialect].format(column=column, pattern=literal)


def like_as_regex(like: str) -> str:
    r"""
    >>> print(like_as_regex(r"a_.%\%"))
    ^a.\..*\%$
    """
    parts = ({"%": ".*", "_": "."}.get(part) or _literal(part[-1]) for part in re.findall(r"(?s)\\?.", like))
    return f"^{''.join(parts)}$"


def portable(regex: str, end: str = "$") -> str:
    r"""Raises `ValueError` for what is no regular expression, or is read differently by different engines.

    >>> print(portable(r"^\d{,3}[\w.-]$"))
    (?s)^[0-9]{0,3}[A-Za-z0-9_\.\-]$
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"`regex` is not a regular expression: {error}") from None
    return "(?s)" + "".join(end if token == "$" else _respelt(token) for token in _TOKEN.findall(regex))


def _respelt(token: str) -> str:
    if token in ("^", ".", "|", "(", ")", "(?:"):
        return token
    if token.startswith("(?") or (token.startswith("[") and re.search(r"\[:\w+:\]$", token)):
        raise _not_shared(token)
    if repeat := re.fullmatch(r"([*+?]|\{[\d,]+\})([?+]?)", token):
        if repeat[2] == "+" or any(int(count) > _MAX_REPEAT for count in re.findall(r"\d+", token)):
            raise _not_shared(token)
        return repeat[1].replace("{,", "{0,")
    if token.startswith("["):
        opening = "[^" if token.startswith("[^") else "["
        members = _MEMBER.findall(token[len(opening) : -1])
        return opening + "".join("-".join(_member(it) for it in pair if it) for pair in members) + "]"
    if token.startswith("\\") and token[1].lower() in _CLASSES:
        return f"[{'^' * token[1].isupper()}{_CLASSES[token[1].lower()]}]"
    return _member(token) if token.startswith("\\") else "".join(map(_literal, token))


def _member(token: str) -> str:
    if len(token) == 1 or not token[1].isalnum():
        return _literal(token[-1])
    if known := (_CLASSES | _CONTROLS).get(token[1]):
        return known
    raise _not_shared(token)


def _literal(character: str) -> str:
    return f"\\{character}" if character in f"{string.punctuation} " and character != "_" else character


def _not_shared(token: str) -> ValueError:
    return ValueError(
        f"engines disagree on {token} in a `regex`; keep to characters, [sets], \\d \\w \\s, groups, |, ^, $ "
        f"and repeats up to {_MAX_REPEAT}, or write the rule with `sql`"
    )
