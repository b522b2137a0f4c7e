from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from invar_runtime import post

Name = Literal["x", "y", "z"]


@dataclass(frozen=True)
class Use:
    name: Name


@dataclass(frozen=True)
class Let:
    name: Name
    value: Term
    body: Term


@dataclass(frozen=True)
class Zero:
    pass


Term = Zero | Use | Let


def free(term: Term) -> set[str]:
    if isinstance(term, Let):
        return free(term.value) | (free(term.body) - {term.name})
    return {term.name} if isinstance(term, Use) else set()


@post(lambda result, term, name: free(result) == free(term) - {name})
def zeroed(term: Term, name: Name) -> Term:
    if isinstance(term, Let):
        if term.name == name:
            return Let(name, zeroed(term.value, name), term.body)  # bug: return term
        return Let(term.name, zeroed(term.value, name), zeroed(term.body, name))
    return Zero() if term == Use(name) else term
