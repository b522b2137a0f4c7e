"""`-k EXPR`, as in pytest: words joined by and, or, not and brackets."""

import ast
import re
import unicodedata

from invar_core import UsageError
from invar_sql.invariant import Invariant

_SYNTAX = {"and", "or", "not", "(", ")"}


def is_selected(invariant: Invariant, expression: str) -> bool:
    """A word matches when it is part of the name or of a tag, in any letter case."""
    labels = [_folded(label) for label in (invariant.name, *invariant.tags)]
    words = re.findall(r"[()]|[^\s()]+", _folded(expression))
    truths = [word if word in _SYNTAX else str(any(word in label for label in labels)) for word in words]
    try:
        return _value(ast.parse(" ".join(truths), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        advice = 'Join parts of names or tags with and, or and not, as in -k "billing and not slow".'
        raise UsageError(f"{expression!r} is not a valid selection.", advice) from None


def _value(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=value):
            return bool(value)
        case ast.UnaryOp(operand=operand):
            return not _value(operand)
        case ast.BoolOp(op=operator, values=values):
            return (all if isinstance(operator, ast.And) else any)([_value(item) for item in values])
    raise SyntaxError


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
