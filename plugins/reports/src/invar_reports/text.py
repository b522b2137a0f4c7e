"""Users' text as every format can hold it."""

from invar_core import printable
from invar_runtime import post, pre


@post(lambda result: not result.lstrip().startswith("::") and "\x1b" not in result and "\r" not in result)
@post(lambda result, text: result.count("\n") == text.count("\n") and (result == text or not text.isalnum()))
def visible(text: str) -> str:
    r"""
    >>> visible("\x1b[31mred\r\n")
    '\\x1b[31mred\n'
    """
    return printable(text.replace("\r\n", "\n"))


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
