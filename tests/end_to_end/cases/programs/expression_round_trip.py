import abc
import dataclasses
import re
from typing import List
from icontract import ensure


class Expr(abc.ABC):
    pass


@dataclasses.dataclass
class Number(Expr):
    value: int


@dataclasses.dataclass
class Minus(Expr):
    left: Expr
    right: Expr


def _atom(tokens: List[str]) -> Expr:
    token = tokens.pop(0)
    if token != "(":
        return Number(int(token))
    inner = _chain(tokens)
    tokens.pop(0)
    return inner


def _chain(tokens: List[str]) -> Expr:
    left = _atom(tokens)
    while tokens and tokens[0] == "-":
        tokens.pop(0)
        left = Minus(left, _atom(tokens))
    return left


def parse(text: str) -> Expr:
    return _chain(re.findall(r"-?[0-9]+|[-()]", text))


@ensure(lambda expr, result: parse(result) == expr)
def unparse(expr: Expr) -> str:
    if isinstance(expr, Number):
        return str(expr.value)
    assert isinstance(expr, Minus)
    right = unparse(expr.right)
    return f"{unparse(expr.left)} - " + (f"({right})" if isinstance(expr.right, Minus) else right)  # bug: return f"{unparse(expr.left)} - {right}"
