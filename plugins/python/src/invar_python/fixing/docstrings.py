"""Adding examples to the docstring of a function or class, however it is written, or giving it one."""

import ast
import doctest
import re
import tokenize
from bisect import bisect_left
from textwrap import indent

from invar_python.fixing.source import Replacement, Source, Unfixable
from invar_python.static.rules.authoring import Position
from invar_python.static.rules.edits import position_in, span_of
from invar_python.static.syntax.scopes import FunctionNode

Documented = FunctionNode | ast.ClassDef

_LITERAL = re.compile(r"""(\w*)("{3}|'{3}|"|')(.*)\2""", re.DOTALL)
_ESCAPE_COMMENT = re.compile(r"@(invar|shell_)", re.IGNORECASE)


def examples_in(docstring: str) -> list[tuple[str, str]]:
    """Each example's source and expected output. Raises `Unfixable`."""
    try:
        return [(example.source, example.want) for example in doctest.DocTestParser().get_examples(docstring)]
    except ValueError:
        raise Unfixable("its docstring has a malformed example") from None


def with_examples(source: Source, owner: Documented, examples: str) -> tuple[Replacement, ...]:
    """`examples` is doctest text, without indentation."""
    first = owner.body[0]
    margin = _margin(source.lines[first.lineno - 1])
    colon = _header_colon(source, owner)
    is_inline = source.tokens[colon + 1].type not in (tokenize.COMMENT, tokenize.NEWLINE)
    if is_inline:
        has_tabs = any(line.startswith("\t") for line in source.lines)
        margin = _margin(source.lines[owner.lineno - 1]) + ("\t" if has_tabs else "    ")
    if ast.get_docstring(owner, clean=False) is not None:
        return _appended(source, first, examples, margin)
    is_raw = "\\" in examples and _fits_raw(examples, '"""', source.encoding)
    text = examples if is_raw else _escaped(examples, '"""', source.encoding)
    literal = indent(f'{"r" * is_raw}"""\n{text}"""\n', margin)
    end = source.tokens[colon].end
    if not is_inline:
        gap = "\n" if isinstance(owner, ast.ClassDef) and source.lines[end[0]].strip() else ""
        return (Replacement((end[0] + 1, 0), (end[0] + 1, 0), literal + gap),)
    comment, removal = _escape_comment(source, colon)
    return Replacement(end, source.tokens[colon + 1].start, f"{comment}\n{literal}{margin}"), *removal


def _appended(source: Source, statement: ast.stmt, examples: str, margin: str) -> tuple[Replacement, ...]:
    after = _token_index(source, span_of(source.lines, statement)[1])
    token = next(
        source.tokens[index] for index in range(after - 1, -1, -1) if source.tokens[index].type == tokenize.STRING
    )
    parts = _LITERAL.fullmatch(token.string)
    assert parts is not None
    prefix, old_quotes, body = parts.groups()
    quotes = old_quotes[0] * 3
    blank_tail = re.search(r"(?:\n[ \t]*)*\Z", body)
    kept = body[: blank_tail.start()] if blank_tail else body
    # Straight after an example that ends the docstring, and in line with it.
    prompts = re.findall(r"\n([ \t]*)>>> ", re.split(r"\n[ \t]*(?=\n)", kept)[-1])
    gap = "\n" if prompts or not kept else "\n\n"
    was_raw, fits_raw = "r" in prefix.lower(), _fits_raw(examples, quotes, source.encoding)
    is_raw = fits_raw and (was_raw or (not prefix and "\\" in examples and "\\" not in body))
    text = examples if is_raw else _escaped(examples, quotes, source.encoding)
    ending = f"{gap}{indent(text, prompts[-1] if prompts else margin)}{margin}{quotes}"
    if was_raw and not is_raw:
        return (Replacement(token.start, token.end, quotes + _escaped(kept, quotes, source.encoding) + ending),)
    opening = prefix + old_quotes
    new_opening = ("r" if is_raw and not was_raw else prefix) + quotes
    return (
        Replacement(token.start, _after(token.start, opening), new_opening),
        Replacement(_after(token.start, opening + kept), token.end, ending),
    )


def _header_colon(source: Source, owner: Documented) -> int:
    first = owner.body[0]
    start = [*getattr(first, "decorator_list", ()), first][0]
    after = _token_index(source, position_in(source.lines, start.lineno, start.col_offset))
    return next(index for index in range(after - 1, -1, -1) if source.tokens[index].exact_type == tokenize.COLON)


def _escape_comment(source: Source, colon: int) -> tuple[str, list[Replacement]]:
    """An escape on a one-line function covers the function, so it stays on the line of `def`."""
    tokens = source.tokens
    end = next(index for index in range(colon, len(tokens)) if tokens[index].type == tokenize.NEWLINE)
    last = tokens[end - 1]
    if last.type != tokenize.COMMENT or not _ESCAPE_COMMENT.search(last.string):
        return "", []
    return f"  {last.string}", [Replacement(tokens[end - 2].end, last.end, "")]


def _token_index(source: Source, position: Position) -> int:
    return bisect_left(source.tokens, position, key=lambda token: token.start)


def _after(start: Position, text: str) -> Position:
    lines = text.split("\n")
    return start[0] + len(lines) - 1, len(lines[-1]) + (0 if lines[1:] else start[1])


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _fits_raw(text: str, quotes: str, encoding: str) -> bool:
    return quotes not in text and text.encode(encoding, "replace").decode(encoding) == text


def _escaped(text: str, quotes: str, encoding: str) -> str:
    text = re.sub(f"{quotes}+", lambda run: f"\\{quotes[0]}" * len(run[0]), text.replace("\\", "\\\\"))
    return text.encode(encoding, "backslashreplace").decode(encoding)
