"""Text that is added to a user's file, laid out as that file is."""

from invar_runtime import post


@post(lambda result, addition: result.replace("\r", "") == addition.replace("\r", ""))
@post(lambda result, text, addition: "\r\n" in text or result == addition)
def in_line_endings_of(text: str, addition: str) -> str:
    r"""
    >>> in_line_endings_of("a\r\nb\r\nc\n", "x\n"), in_line_endings_of("a\r\nb\n", "x\n")
    ('x\r\n', 'x\n')
    """
    return addition.replace("\n", "\r\n") if text.count("\r\n") * 2 > text.count("\n") else addition


@post(lambda result, text: result.startswith(text))
@post(lambda result, text, addition: not text or result.replace("\r", "").endswith("\n\n" + addition.replace("\r", "")))
def appended(text: str, addition: str) -> str:
    r"""`addition` after `text` and one blank line.

    >>> appended("", "x"), appended("a", "x"), appended("a\n", "x"), appended("a\r\n\r\n", "x\n")
    ('x', 'a\n\nx', 'a\n\nx', 'a\r\n\r\nx\r\n')
    """
    tail = text[-4:].replace("\r\n", "\n")
    gap = "" if not text or tail.endswith("\n\n") else "\n" if tail.endswith("\n") else "\n\n"
    return text + in_line_endings_of(text, gap + addition)
