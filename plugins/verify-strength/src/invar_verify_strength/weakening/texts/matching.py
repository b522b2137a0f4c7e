"""Which definition of today is which one at the base, across moves and new names."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from heapq import nlargest
from itertools import pairwise

from invar_verify_strength.weakening.texts.sources import DEFINITIONS, Unit

_ALIKE = 0.5
_CANDIDATES = 5
_COMMON = 200
_TOKEN = re.compile(r"\w+|[^\w\s]")


def matched(earlier: Sequence[Unit], later: Sequence[Unit]) -> dict[Unit, Unit]:
    """Those with no counterpart are left out."""
    pairs: dict[Unit, Unit] = {}

    def left(*, classes: bool) -> tuple[list[Unit], list[Unit]]:
        taken = set(pairs.values())
        return (
            [unit for unit in earlier if unit not in pairs and unit.function.is_class == classes],
            [unit for unit in later if unit not in taken and unit.function.is_class == classes],
        )

    def by_key(classes: bool, old_key: Callable[[Unit], Hashable], new_key: Callable[[Unit], Hashable]) -> None:
        old, new = left(classes=classes)
        old_counts, new_counts = Counter(map(old_key, old)), Counter(map(new_key, new))
        found = {new_key(unit): unit for unit in new}
        pairs.update({unit: found[key] for unit in old if old_counts[key := old_key(unit)] == new_counts[key] == 1})

    def place(unit: Unit) -> Hashable:
        return unit.holders[-1:], unit.name.rpartition(f"{unit.holders[-1].name}.")[2] if unit.holders else unit

    def place_today(unit: Unit) -> Hashable:
        return (holders.get(unit.holders[-1]),) if unit.holders else (), place(unit)[1]  # type: ignore[index]

    for classes in (True, False):
        holders = {old.node: new.node for old, new in pairs.items()}
        by_key(classes, lambda unit: unit.subject, lambda unit: unit.subject)
        by_key(classes, place_today, place)
        by_key(classes, lambda unit: unit.name, lambda unit: unit.name)
        pairs.update(_by_likeness(*left(classes=classes)))
    by_key(False, _file_and_types, _file_and_types)
    contracted = {unit.subject: unit for unit in later if unit.function.has_contract}
    for old, new in pairs.items():
        if old.function.has_contract and not new.may_have_terms:
            target = contracted.get(f"{new.file.path}::{_forwarded_to(new)}")
            pairs[old] = target if target and parameters_of(target) == parameters_of(new) else new
    return pairs


def _forwarded_to(unit: Unit) -> str:
    """The function that it only hands its arguments to, as an old name does that is kept for its callers."""
    match unit.node:
        case ast.FunctionDef(body=[*before, ast.Return(ast.Call(function, positional, keywords))], decorator_list=[]):
            owner = unit.name.removesuffix(unit.word)
            receiver = ["self"] if (name := ast.unparse(function)).startswith("self.") else []
            passed = [*receiver, *map(ast.unparse, positional), *(e.arg for e in keywords if _is_passed_on(e))]
            is_plain = all(re.match(r"['\"]|(?:warnings\.)?warn\(", ast.unparse(unit)) for unit in before)
            if is_plain and passed == parameters_of(unit) and bool(owner) == bool(receiver):
                return owner + name.removeprefix("self.")
    return ""


def _is_passed_on(keyword: ast.keyword) -> bool:
    return keyword.arg == ast.unparse(keyword.value)


def _file_and_types(unit: Unit) -> Hashable:
    """All that a function keeps when its name, body and contract are rewritten at once."""
    if not (unit.function.has_contract and isinstance(node := unit.node, ast.FunctionDef | ast.AsyncFunctionDef)):
        return unit
    annotations = [*(inner.annotation for inner in ast.walk(node.args) if isinstance(inner, ast.arg)), node.returns]
    return unit.file.path, *(annotation and ast.unparse(annotation) for annotation in annotations)


def _by_likeness(earlier: list[Unit], later: list[Unit]) -> dict[Unit, Unit]:
    if not (earlier and later):
        return {}
    traits = {unit: _traits(unit) for unit in (*earlier, *later)}
    # An index of rare traits keeps a large move from comparing every pair.
    holders: dict[Hashable, list[Unit]] = {}
    for unit in later:
        for trait in set.union(*traits[unit]):
            holders.setdefault(trait, []).append(unit)
    twins = {_file_and_types(unit): unit for unit in later}
    scored = []
    for old in earlier:
        lists = (holders.get(trait, []) for trait in set.union(*traits[old]))
        shared = Counter(new for units in lists if len(units) <= _COMMON for new in units)
        twin = twins.get(_file_and_types(old))
        candidates = nlargest(_CANDIDATES, shared, key=lambda unit: (shared[unit], unit.subject))
        for new in dict.fromkeys([*candidates, *filter(None, [twin])]):
            whole, body, terms = (_likeness(*trait) for trait in zip(traits[old], traits[new], strict=True))
            is_akin = old.word == new.word or new is twin
            if whole >= _ALIKE or body == 1 or terms == 1 or (is_akin and whole >= _ALIKE / 2):
                bonus = (old.word == new.word) + (old.file.path == new.file.path) / 10 + (new is twin) / 2
                scored.append((whole + body + terms + bonus, old, new))
    pairs: dict[Unit, Unit] = {}
    taken = set()
    for _, old, new in sorted(scored, key=lambda scored: -scored[0]):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def _likeness(first: set[Hashable], second: set[Hashable]) -> float:
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _traits(unit: Unit) -> tuple[set[Hashable], set[Hashable], set[Hashable]]:
    """Neighbouring tokens in the whole, the body and the decorators, whatever it and its parameters are called."""
    node = unit.node
    names = {name: f"#{index}" for index, name in enumerate([unit.word, *parameters_of(unit)])}

    def pairs_in(nodes: Sequence[ast.AST]) -> set[Hashable]:
        return set(pairwise(names.get(word, word) for node in nodes for word in _TOKEN.findall(ast.unparse(node))))

    if not isinstance(node, DEFINITIONS):
        return pairs_in([node]), set(), set()
    body = node.body[ast.get_docstring(node) is not None :]
    # Short signatures are all alike. They count only with a contract, where a search judges the match anyway.
    if not unit.may_have_terms:
        return pairs_in(node.body), pairs_in(body), set()
    return pairs_in([node]), pairs_in(body), pairs_in(node.decorator_list)


def parameters_of(unit: Unit) -> list[str]:
    arguments = getattr(unit.node, "args", None)
    return [inner.arg for inner in ast.walk(arguments) if isinstance(inner, ast.arg)] if arguments else []
