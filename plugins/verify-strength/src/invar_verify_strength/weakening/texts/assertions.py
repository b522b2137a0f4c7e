"""Calls of `invariant()` that are gone or say something else, and methods that left their class's invariant."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from invar_core import Location
from invar_core.weakening import NOT_COMPARED, Weakening, change_id
from invar_verify_strength.weakening.codes import CONTRACT
from invar_verify_strength.weakening.texts.comparison import Comparison
from invar_verify_strength.weakening.texts.matching import parameters_of
from invar_verify_strength.weakening.texts.sources import DEFINITIONS, Source, Unit

_INVARIANT = "invar_runtime.invariant"


class _Assertion(NamedTuple):
    """`form` is the condition with a blank for each of its `variables`. `names` are all that its function binds."""

    unit: Unit
    source: str
    form: str
    variables: tuple[str, ...]
    names: frozenset[str]

    def is_kept_by(self, later: "_Assertion") -> bool:
        """A variable may have a new name, if the old one is no longer in use."""
        pairs = zip(self.variables, later.variables, strict=False)
        return self.form == later.form and all(old == new or old not in later.names for old, new in pairs)


def weakened_assertions(comparison: Comparison) -> Iterator[Weakening]:
    """One may move to any edited function. A condition on local variables cannot be searched."""
    earlier = [assertion for path in comparison.earlier_paths for assertion in _assertions(comparison.then[path])]
    later = [assertion for path in comparison.later_paths for assertion in _assertions(comparison.now[path])]
    lost, gained = _unmatched(earlier, later)
    for old in lost:
        new = comparison.pairs.get(old.unit)
        if not comparison.is_asked(old.unit.file.path, new):
            continue
        instead = [assertion.source for assertion in gained if assertion.unit is new]
        subject, identity = (new or old.unit).subject, change_id(CONTRACT, old.unit.subject, old.source, instead)
        place = Location(new.file.path, new.function.line, 1) if new else Location(old.unit.file.path)
        if instead:
            message = f"invariant({old.source}) was rewritten, and no search can judge a condition inside a body"
            yield Weakening(NOT_COMPARED, subject, message, identity, place)
        else:
            message = f"{old.unit.name}: invariant({old.source}) was removed"
            yield Weakening(CONTRACT, subject, message, identity, place, {"change": "removed", "predicate": old.source})


def hidden_methods(comparison: Comparison) -> Iterator[Weakening]:
    """An invariant is not checked around a private method, which `__getattr__` can still offer to callers."""
    guarded = {unit.node for unit in comparison.earlier if unit.function.is_class and unit.function.has_contract}
    later = {unit.subject: unit for unit in comparison.later}
    for holder, new in comparison.pairs.items():
        offers = (later.get(f"{new.subject}.{name}") for name in ("__getattr__", "__getattribute__"))
        if holder.node not in guarded or not any(offers) or not comparison.is_asked(holder.file.path, new):
            continue
        for old in (unit for unit in comparison.earlier if unit.holders[-1:] == (holder.node,)):
            if not old.word.startswith("_") and f"{new.subject}.{old.word}" not in later:
                message = f"{old.name} is no longer a public method, and __getattr__ may offer it without the invariant"
                place = Location(new.file.path, new.function.line, 1)
                yield Weakening(NOT_COMPARED, old.subject, message, change_id(message, old.subject), place)


def _unmatched(earlier: list[_Assertion], later: list[_Assertion]) -> tuple[list[_Assertion], list[_Assertion]]:
    """Those that stayed in their function are matched first."""
    lost, gained = earlier.copy(), later.copy()
    for may_move in (False, True):
        for old in lost.copy():
            candidates = (assertion for assertion in gained if may_move or assertion.unit.subject == old.unit.subject)
            if new := next(filter(old.is_kept_by, candidates), None):
                lost.remove(old)
                gained.remove(new)
    return lost, gained


def _assertions(source: Source) -> Iterator[_Assertion]:
    imports = {name: bound[-1] for name, bound in source.bindings.items() if isinstance(bound[-1], str)}
    names = {
        name + _INVARIANT.removeprefix(imported)
        for name, imported in imports.items()
        if _INVARIANT.startswith(imported)
    }
    for unit in source.units if names else ():
        pending = list(_reachable(unit.node))
        for node in pending:
            match node:
                case ast.Expr(ast.Call(function, [condition, *_])) if ast.unparse(function) in names:
                    yield _assertion(unit, ast.unparse(condition))
                case _ if not isinstance(node, (*DEFINITIONS, ast.expr)):
                    pending += _reachable(node)


def _reachable(node: ast.AST) -> Iterator[ast.AST]:
    """Its children, but for statements that evidently never run."""
    test = getattr(node, "test", None)
    for name, value in ast.iter_fields(node):
        if isinstance(test, ast.Constant) and name == ("orelse" if test.value else "body"):
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield child
            if isinstance(child, ast.Return | ast.Raise | ast.Continue | ast.Break):
                break


def _assertion(unit: Unit, source: str) -> _Assertion:
    stored = (node.id for node in ast.walk(unit.node) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    names, variables = frozenset([*parameters_of(unit), *stored]), []
    tree = ast.parse(source, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in names:
            variables.append(node.id)
            node.id = f"_{variables.index(node.id)}"
    return _Assertion(unit, source, ast.unparse(tree), tuple(variables), names)
