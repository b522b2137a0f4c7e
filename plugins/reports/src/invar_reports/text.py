"""Users' text as every format can hold it."""

import re

from invar_runtime import post, pre

# What XML forbids, what moves a cursor, and what reverses the text around it.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@post(lambda result: not _HIDDEN.search(result))
@post(lambda result, text: result.count("\n") == text.count("\n") and (result == text or not text.isprintable()))
def visible(text: str) -> str:
    r"""
    >>> visible("\x1b[31mred\r\n")
    '\\x1b[31mred\n'
    """
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


@post(lambda result: "".join(result.splitlines()) == result and "\t" not in result)
def one_line(text: str) -> str:
    r"""
    >>> print(one_line("a\tb\nc\u2028"))
    a\tb\nc\u2028
    """
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


@pre(lambda limit: limit >= 1)
@post(lambda result, text, limit: len(result) == min(len(text), limit))
@post(lambda result, text: result == text or (result.endswith("…") and text.startswith(result[:-1])))
def clip(text: str, limit: int) -> str:
    """
    >>> clip("invoice", 7), clip("invoices", 7)
    ('invoice', 'invoic…')
    """
    return text if len(text) <= limit else text[: limit - 1] + "…"
