"""Calls of `invariant()` inside bodies that are gone or say something else."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from invar_core import Location
from invar_verify_strength.weakening.changes import CONTRACT, NOT_COMPARED, Change, change_id
from invar_verify_strength.weakening.texts.comparison import Comparison
from invar_verify_strength.weakening.texts.sources import DEFINITIONS, Source, Unit

_INVARIANT = "invar_runtime.invariant"


class _Assertion(NamedTuple):
    """`meaning` is the condition, whatever its variables are called."""

    unit: Unit
    source: str
    meaning: str


def weakened_assertions(comparison: Comparison) -> Iterator[Change]:
    """One may move to any edited function. A condition on local variables cannot be searched."""
    earlier = [each for path in comparison.earlier_paths for each in _assertions(comparison.then[path])]
    later = [each for path in comparison.later_paths for each in _assertions(comparison.now[path])]
    gained = _without(later, earlier)
    for old in _without(earlier, later):
        new = comparison.pairs.get(old.unit)
        if not comparison.is_asked(old.unit.file.path, new):
            continue
        instead = [each.source for each in gained if each.unit is new]
        subject, identity = (new or old.unit).subject, change_id(CONTRACT, old.unit.subject, old.source, instead)
        place = Location(new.file.path, new.function.line, 1) if new else Location(old.unit.file.path)
        if instead:
            message = f"invariant({old.source}) was rewritten, and no search can judge a condition inside a body"
            yield Change(NOT_COMPARED, subject, message, identity, place)
        else:
            message = f"{old.unit.name}: invariant({old.source}) was removed"
            yield Change(CONTRACT, subject, message, identity, place, {"change": "removed", "predicate": old.source})


def _without(assertions: list[_Assertion], others: Iterable[_Assertion]) -> list[_Assertion]:
    """Those that stayed in their function are matched first."""
    others, left = list(others), []
    in_place = Counter((each.unit.subject, each.meaning) for each in others)
    anywhere = Counter(each.meaning for each in others)
    for each in assertions:
        if in_place[key := (each.unit.subject, each.meaning)] > 0:
            in_place[key] -= 1
            anywhere[each.meaning] -= 1
        else:
            left.append(each)
    missing = []
    for each in left:
        anywhere[each.meaning] -= 1
        missing += [each] if anywhere[each.meaning] < 0 else []
    return missing


def _assertions(source: Source) -> Iterator[_Assertion]:
    imports = {name: each[-1] for name, each in source.bindings.items() if isinstance(each[-1], str)}
    names = {name + _INVARIANT.removeprefix(each) for name, each in imports.items() if _INVARIANT.startswith(each)}
    for unit in source.units if names else ():
        pending = list(ast.iter_child_nodes(unit.node))
        for node in pending:
            match node:
                case ast.Expr(ast.Call(function, [condition, *_])) if ast.unparse(function) in names:
                    yield _Assertion(unit, ast.unparse(condition), _meaning(condition))
                case _ if not isinstance(node, (*DEFINITIONS, ast.expr)):
                    pending += ast.iter_child_nodes(node)


def _meaning(condition: ast.expr) -> str:
    tree = ast.parse(ast.unparse(condition), mode="eval")
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    numbers: dict[str, int] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node not in called:
            node.id = f"_{numbers.setdefault(node.id, len(numbers))}"
    return ast.unparse(tree)
