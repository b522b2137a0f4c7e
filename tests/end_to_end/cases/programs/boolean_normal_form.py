from __future__ import annotations
from dataclasses import dataclass
from typing import Union
from invar_runtime import post


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Not:
    inner: Formula


@dataclass(frozen=True)
class And:
    left: Formula
    right: Formula


@dataclass(frozen=True)
class Or:
    left: Formula
    right: Formula


Formula = Union[Var, Not, And, Or]


def is_normal(f: Formula) -> bool:
    if isinstance(f, Not):
        return isinstance(f.inner, Var)
    return isinstance(f, Var) or (is_normal(f.left) and is_normal(f.right))


@post(lambda result: is_normal(result))
def normalise(f: Formula) -> Formula:
    match f:
        case Not(Not(inner)):
            return normalise(inner)
        case Not(And(left, right)):
            return Or(normalise(Not(left)), normalise(Not(right)))
        case Not(Or(left, right)):
            return And(normalise(Not(left)), normalise(Not(right)))  # bug: return And(normalise(Not(left)), Not(normalise(right)))
        case And(left, right) | Or(left, right):
            return type(f)(normalise(left), normalise(right))
    return f
