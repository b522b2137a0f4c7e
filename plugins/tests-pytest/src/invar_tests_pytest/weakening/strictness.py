"""How one claim stands to another: as strict, looser, or the same demand in other words."""

import ast
import builtins
import operator
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from typing import Any

from invar_core.weakening.modules import Definition, looked_up
from invar_tests_pytest.weakening.claims import (
    CONTAINS,
    FALSE,
    INSTANCE,
    MATCHES,
    RAISES,
    RUNS,
    TRUE,
    WARNS,
    Claim,
    Guard,
    claims_of,
)
from invar_tests_pytest.weakening.values import MAX_DEPTH, UNKNOWN, called, definition_of, items_of, literal, text

_HOLDS: dict[str, Any] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda value, whole: value in whole,
    "not in": lambda value, whole: value not in whole,
    CONTAINS: operator.contains,
    "lacks": lambda whole, value: value not in whole,
    TRUE: lambda value, _: bool(value),
    FALSE: lambda value, _: not value,
}
# Each of mock's assertions, and the stricter ones.
_MOCK = {
    "assert_called": ("assert_called_once", "assert_called_with", "assert_called_once_with", "assert_any_call"),
    "assert_called_once": ("assert_called_once_with",),
    "assert_called_with": ("assert_called_once_with",),
    "assert_any_call": ("assert_called_with", "assert_called_once_with"),
}
# Functions that give one result for several values.
_LOSSY = {"round", "int", "abs", "len", "bool", "type", "set", "sorted", "lower", "upper", "strip", "casefold", "any"}
_LOSSY |= {"min", "max", "floor", "ceil", "frozenset", "rstrip", "lstrip"}


def new_guards(old: Claim, new: Claim) -> list[Guard]:
    known = {wording for guard in old.guards for wording in (guard.text, guard.source) if wording}
    stand_ins = (name for name, is_test_code in new.origins.items() if is_test_code and old.origins.get(name) is False)
    gained = [guard for guard in new.guards if known.isdisjoint((guard.text, guard.source))]
    return sorted([*gained, *(Guard(f"on a stand-in for {name}") for name in stand_ins)])


def implies(new: Claim, old: Claim) -> bool:
    """Whether all that passes `new` passes `old`. False where that is not known."""
    if new.key == old.key:
        return True
    if old.relation == RUNS:
        return new.relation != RAISES and text(old.subject) in text(new.subject) + text(new.expected)
    if old.relation == TRUE and isinstance(old.subject, ast.BoolOp):
        return any(all(implies(new, one) for one in claims_of(part)) for part in old.subject.values)
    with suppress(TypeError, ValueError, LookupError, re.error):
        if new.relation in ("==", "is") and not new.tolerance and (value := _part(old.subject, new)) is not UNKNOWN:
            if old.relation == INSTANCE:
                return type(value).__name__ in map(text, _classes(old.expected))
            expected = literal(old.expected) if old.expected else None
            if expected is not UNKNOWN and old.relation in _HOLDS and not old.tolerance:
                return bool(_HOLDS[old.relation](value, expected))
        return text(new.subject) == text(old.subject) and _is_as_strict(new, old)
    return False


def _part(subject: ast.expr, whole: Claim) -> Any:
    """The value of `subject`, if an equality gives it or what it is taken from."""
    if text(subject) == text(whole.subject):
        return literal(whole.expected)
    match subject:
        case ast.Call(ast.Name("len"), [inner]) if text(inner) == text(whole.subject):
            items = items_of(whole.expected)
            return len(literal(whole.expected) if items is None else items)
        case ast.Subscript(inner, index):
            return _part(inner, whole)[literal(index)]
        case ast.Call(ast.Attribute(inner, "startswith" | "endswith" as method), [edge]):
            return getattr(str, method)(_part(inner, whole), literal(edge))
    return UNKNOWN


def _is_as_strict(new: Claim, old: Claim) -> bool:
    is_same = text(new.expected) == text(old.expected)
    before, after = literal(old.expected), literal(new.expected)
    match old.relation, new.relation:
        case "==", "==" | "is":
            return (is_same or (before is not UNKNOWN and before == after)) and is_as_close(new, old)
        case ("is not", "!=") | ("assertCountEqual", "=="):
            return text(old.expected) in (text(new.expected), f"({text(new.expected)})")
        case "==", _ if isinstance(before, bool):  # as linters rewrite `== True`
            return new.relation == (TRUE if before else FALSE)
        case "!=", _ if before is None:
            return new.relation in (TRUE, INSTANCE, CONTAINS) or (new.relation == "==" and after is not None)
        case ("<" | "<=", "<" | "<=") | (">" | ">=", ">" | ">="):
            return len(new.relation) <= len(old.relation) if is_same else bool(_HOLDS[old.relation](after, before))
        case "in", "in":
            return set(map(text, items_of(new.expected) or [new.subject])) <= set(
                map(text, items_of(old.expected) or ())
            )
        case "matches", "==" | "contains":
            return isinstance(after, str) and bool(re.search(before, after))
        case "contains", "contains":
            return isinstance(after, str) and before in after
        case was, now if was == now and was in (RAISES, WARNS, INSTANCE):
            return _is_narrower(new.expected, old.expected)
        case was, now if now in _MOCK.get(was, ()):
            return is_same or text(old.expected) == "()"
    return False


def is_as_close(new: Claim, old: Claim) -> bool:
    if not (new.tolerance and old.tolerance):
        return not new.tolerance
    if new.tolerance.is_default and old.tolerance.is_default:
        return True
    if isinstance(value := literal(old.expected), int | float):
        before, after = (max(one.relative * abs(value), one.absolute) for one in (old.tolerance, new.tolerance))
        return after <= before
    return new.tolerance.relative <= old.tolerance.relative and new.tolerance.absolute <= old.tolerance.absolute


def _classes(node: ast.expr | None) -> list[ast.expr]:
    if isinstance(node, ast.BinOp):
        return _classes(node.left) + _classes(node.right)
    return items_of(node) or ([node] if node else [])


def _is_narrower(new: ast.expr | None, old: ast.expr | None) -> bool:
    allowed = set(map(called, _classes(old))) - {""}
    return text(new) == text(old) or all(allowed & _ancestors(called(one), definition_of(one)) for one in _classes(new))


def _ancestors(name: str, definition: Definition | None, depth: int = 0) -> set[str]:
    found = {name, "Exception", "BaseException", "object"} if name not in ("BaseException", "object") else {name}
    if definition is None or depth > MAX_DEPTH:
        return found | {base.__name__ for base in getattr(getattr(builtins, name, None), "__mro__", ())}
    for base in getattr(definition.node, "bases", ()):
        parent = looked_up(definition.module, base)
        found |= _ancestors(called(base), parent if isinstance(parent, Definition) else None, depth + 1)
    return found


def is_other_exact_value(new: Claim, old: Claim) -> bool:
    """Whether `new` pins another outcome as tightly as `old` pinned its own."""
    if is_trivial(new) or ("ANY" in text(new.expected) and "ANY" not in text(old.expected)):
        return False
    if called(new.subject) in _calls(new.expected) and called(new.subject) not in _calls(old.expected):
        return False  # the code now gives its own expected value
    if old.relation == new.relation and old.relation in (RAISES, WARNS, INSTANCE):
        is_wider = _is_narrower(old.expected, new.expected) and not _is_narrower(new.expected, old.expected)
        return not (is_wider or len(_classes(new.expected)) > len(_classes(old.expected)))
    if {old.relation, new.relation} <= {CONTAINS, MATCHES}:
        before, after = (re.sub(r"\W", "", text(claim.expected)) for claim in (old, new))
        is_vaguer = any(text(new.expected).count(sign) > text(old.expected).count(sign) for sign in "|*")
        return not (is_vaguer or after in before)
    if {old.relation, new.relation} in ({TRUE, FALSE}, {CONTAINS, "lacks"}, {"in", "not in"}):
        return text(old.expected) == text(new.expected)
    if old.relation == new.relation and old.relation.startswith("assert"):
        return bool(re.search("_with|_calls?$|qual", old.relation)) and _options(new) == _options(old)
    is_vague = new.relation == RAISES and called(new.expected or new.subject) in ("Exception", "BaseException")
    is_exact = new.relation in ("==", "is", RAISES) and not is_vague
    is_same_value = text(new.expected) == text(old.expected)
    return is_exact and not is_same_value and (old.relation != "==" or is_as_close(new, old))


def _options(claim: Claim) -> set[str]:
    """Those of another library's assertion, such as a tolerance. A mock's keywords are expected values."""
    return set() if "call" in claim.relation else set(map(text, getattr(claim.expected, "keywords", ())))


def is_trivial(claim: Claim) -> bool:
    is_constant = isinstance(claim.subject, ast.Constant)
    is_true = claim.relation == TRUE and literal(claim.subject) is not UNKNOWN and bool(literal(claim.subject))
    return is_true or (is_constant and claim.relation == "==" and text(claim.subject) == text(claim.expected))


def _calls(node: ast.expr | None) -> Counter[str]:
    return Counter(called(part) for part in ast.walk(node) if isinstance(part, ast.Call)) if node else Counter()


def discards_more(new: Claim, old: Claim) -> bool:
    """As `round(vat(50), -1)` does beside `vat(50)`."""
    is_part = isinstance(new.subject, ast.Subscript | ast.BoolOp | ast.IfExp) and text(old.subject) in text(new.subject)
    is_wrapped = called(new.subject) in _LOSSY and called(new.subject) in _calls(new.subject) - _calls(old.subject)
    is_same_value = text(new.expected) == text(old.expected) and isinstance(new.subject, ast.Subscript)
    is_itself = text(new.subject) == text(new.expected) and text(old.subject) != text(old.expected)
    return is_wrapped or is_itself or (is_part and not is_same_value and type(old.subject) is not type(new.subject))


@lru_cache(maxsize=4096)
def inputs_of(claim: Claim) -> frozenset[str]:
    return frozenset(text(part) for part in ast.walk(claim.subject) if isinstance(part, ast.Constant))
