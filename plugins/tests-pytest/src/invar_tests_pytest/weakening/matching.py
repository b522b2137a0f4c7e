"""What became of each claim of the base's tests.

Tests are paired first: by id, then by content, by name, and by the claims that they share. Each old claim then looks
for its heir, in its own test before any other, by the first of `_STAGES` that fits. Every stage runs for all tests
before the next, and an heir serves once, so a loose match never takes what an exact one needs.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache
from itertools import islice
from typing import NamedTuple

from invar_tests_pytest.weakening.claims import CASE, RUNS, Claim
from invar_tests_pytest.weakening.code import Code
from invar_tests_pytest.weakening.collection import Test
from invar_tests_pytest.weakening.edits import Edits
from invar_tests_pytest.weakening.reading import claims_in
from invar_tests_pytest.weakening.skips import module_skips
from invar_tests_pytest.weakening.strictness import (
    discards_more,
    implies,
    inputs_of,
    is_as_close,
    is_other_exact_value,
    is_trivial,
    new_guards,
)
from invar_tests_pytest.weakening.values import called, text

_MAX_CANDIDATES = 500


class Fate(Enum):
    KEPT = auto()
    OTHER_VALUE = auto()
    LOOSENED = auto()
    REWRITTEN = auto()
    REMOVED = auto()


class Change(NamedTuple):
    """`later` is what became of the test, and `new` of its claim."""

    earlier: Test
    later: Test | None
    fate: Fate
    old: Claim
    new: Claim | None = None


def _is_reworded(new: Claim, old: Claim) -> bool:
    """The same demand on the same inputs, through a renamed function or another set-up."""
    if is_trivial(new) or discards_more(new, old) or new.relation != old.relation or not is_as_close(new, old):
        return False
    has_same_demand = text(new.expected) == text(old.expected)
    if new.source == old.source and not _has_other_inputs(new, old):
        return has_same_demand or (old.relation != CASE and _constants(old.expected) <= _constants(new.expected))
    is_renamed = isinstance(old.expected, ast.Call) and _constants(old.expected) == _constants(new.expected)
    return (has_same_demand or is_renamed) and inputs_of(old) <= inputs_of(new)


def _is_respelt(new: Claim, old: Claim) -> bool:
    """An expected value that is built in another way from the same parts."""
    is_built = all(isinstance(claim.expected, ast.Call) for claim in (old, new)) and new.relation == old.relation
    has_same_parts = _constants(old.expected) == _constants(new.expected) != set()
    return is_built and has_same_parts and is_other_exact_value(new, old)


def _has_other_inputs(new: Claim, old: Claim) -> bool:
    """Whether only values differ, as from `vat(50)` to `vat(53)`."""
    before, after = ([type(part) for part in ast.walk(claim.subject)] for claim in (old, new))
    return before == after and not inputs_of(old) <= inputs_of(new)


def _constants(node: ast.expr | None) -> set[str]:
    return {text(part) for part in ast.walk(node) if isinstance(part, ast.Constant)} if node else set()


def _is_alike(new: Claim, old: Claim) -> bool:
    """Whether both are about one value."""
    if text(new.subject) == text(old.subject):
        return True
    is_same_call = called(new.subject) == called(old.subject) and type(new.subject) is type(old.subject)
    return is_same_call and inputs_of(old) <= inputs_of(new) and not discards_more(new, old)


def _is_about(new: Claim, old: Claim) -> bool:
    return text(old.subject) in text(new.subject) or is_trivial(new) or discards_more(new, old)


def _is_same_subject(new: Claim, old: Claim) -> bool:
    return text(new.subject) == text(old.subject)


class _Stage(NamedTuple):
    fate: Fate
    fits: Callable[[Claim, Claim], bool]
    looks_elsewhere: bool = True


_STAGES = (
    _Stage(Fate.KEPT, implies),
    _Stage(Fate.KEPT, lambda new, old: _is_same_subject(new, old) and _is_respelt(new, old), False),
    _Stage(Fate.OTHER_VALUE, lambda new, old: _is_same_subject(new, old) and is_other_exact_value(new, old), False),
    _Stage(Fate.KEPT, lambda new, old: not _is_same_subject(new, old) and _is_reworded(new, old), False),
    _Stage(Fate.KEPT, lambda new, old: _is_alike(new, old) and _is_reworded(new, old)),
    _Stage(Fate.OTHER_VALUE, lambda new, old: _is_same_subject(new, old) and is_other_exact_value(new, old)),
    _Stage(Fate.OTHER_VALUE, lambda new, old: _is_alike(new, old) and is_other_exact_value(new, old), False),
    _Stage(Fate.LOOSENED, lambda new, old: _is_same_subject(new, old) or discards_more(new, old), False),
    _Stage(Fate.REWRITTEN, lambda new, old: new.relation == old.relation and not is_trivial(new), False),
    _Stage(Fate.LOOSENED, _is_about, False),
    _Stage(Fate.REWRITTEN, lambda new, old: new.relation != RUNS, False),
)


def changes(edits: Edits, code: Code) -> Iterator[Change]:
    """Those that were kept as they were are left out, and so are those about deleted code."""
    claims = cache(claims_in)
    same = {name for name, test in edits.earlier.items() if _is_same(test, edits.later.get(name))}
    earlier = [test for name, test in edits.earlier.items() if name not in same and not _is_agent_test(test)]
    later = [test for name, test in edits.later.items() if name not in same and earlier]
    pairs = _paired(earlier, later, claims)
    spare = {test: dict.fromkeys(claims(test)) for test in later}
    lost = [
        Change(test, pairs.get(test), Fate.REMOVED, claim)
        for test in earlier
        for claim in _without_equals(claims(test), spare.get(pairs.get(test, test), {}))
    ]
    lost = _not_found_elsewhere(lost, spare, edits, claims)
    for stage in _STAGES:
        if stage.fate is Fate.LOOSENED:
            lost = [change for change in lost if not _is_about_deleted_code(change, code)]
        unmatched = []
        for change in lost:
            if found := _heir(change, stage, spare):
                yield change._replace(fate=stage.fate, new=found)
            else:
                unmatched.append(change)
        lost = unmatched
    yield from lost


def _is_same(old: Test, new: Test | None) -> bool:
    if not new or old.fingerprint != new.fingerprint:
        return False
    return (old.conditions, module_skips(old)) == (new.conditions, module_skips(new))


def _is_agent_test(test: Test) -> bool:
    """The agents' comparer reads those."""
    return any(called(mark) == "agent_test" for _, mark in test.marks)


def _paired(earlier: list[Test], later: list[Test], claims: Callable[[Test], list[Claim]]) -> dict[Test, Test]:
    pairs: dict[Test, Test] = {}
    free = dict.fromkeys(later)
    ways: tuple[Callable[[Test], set[object]], ...] = (
        lambda test: {test.id},
        lambda test: {(test.name, test.fingerprint)},
        lambda test: {test.fingerprint},
        lambda test: {test.name},
        lambda test: {claim.key for claim in claims(test)},
        lambda test: {test.node.name},
        lambda test: {text(claim.subject) for claim in claims(test)},
    )
    for signs_of in ways:
        holders = defaultdict(list)
        for test in free if len(pairs) < len(earlier) else ():
            for sign in signs_of(test):
                holders[sign].append(test)
        for old in (test for test in earlier if holders and test not in pairs):
            votes = [test for sign in sorted(signs_of(old), key=str) for test in holders.get(sign, ()) if test in free]
            if votes:
                pairs[old] = Counter(votes).most_common(1)[0][0]
                del free[pairs[old]]
    return pairs


def _without_equals(old_claims: list[Claim], spare: dict[Claim, None]) -> Iterator[Claim]:
    """Takes from `spare` those that stayed. A claim that could never fail is no loss."""
    by_key = defaultdict(list)
    for claim in spare:
        by_key[claim.key].append(claim)
    for old in old_claims:
        if new := next((new for new in by_key[old.key] if not new_guards(old, new)), None):
            by_key[old.key].remove(new)
            del spare[new]
        elif not (is_trivial(old) or any(guard.is_certain for guard in old.guards)):
            yield old


def _not_found_elsewhere(
    lost: list[Change], spare: dict[Test, dict[Claim, None]], edits: Edits, claims: Callable[[Test], list[Claim]]
) -> list[Change]:
    """A claim may move to any test. It may also go, if a test of its file makes it after the same steps."""
    moved, repeated = defaultdict(list), defaultdict(list)
    for claim in (claim for gained in spare.values() for claim in gained):
        moved[claim.key].append(claim)
    settings = {_setting(change.earlier) for change in lost}
    for test in (test for test in edits.later.values() if settings and _setting(test) in settings):
        for claim in claims(test):
            repeated[claim.key, claim.state, _setting(test)].append(claim)

    def is_found(change: Change) -> bool:
        old = change.old
        heirs = (*moved[old.key], *repeated[old.key, old.state, _setting(change.earlier)])
        return any(not new_guards(old, new) for new in heirs)

    return [change for change in lost if not is_found(change)]


def _setting(test: Test) -> tuple[str, ...]:
    """Two classes may run one inherited test on different objects."""
    return test.module.path, test.name.rpartition("::")[0], *sorted(test.fixtures)


def _heir(change: Change, stage: _Stage, spare: dict[Test, dict[Claim, None]]) -> Claim | None:
    homes = [change.later] if change.later else []
    homes += [test for test in spare if stage.looks_elsewhere and test is not change.later]
    candidates = ((home, claim) for home in homes for claim in spare[home])
    for home, claim in islice(candidates, _MAX_CANDIDATES):
        is_smoke = change.old.relation == RUNS and home is change.later and stage.fate is Fate.REWRITTEN
        if is_smoke or stage.fits(claim, change.old):
            if stage.fits is not implies or claim.key == change.old.key:  # a stricter claim may stand for several
                del spare[home][claim]
            return claim
    return None


def _is_about_deleted_code(change: Change, code: Code) -> bool:
    test = change.earlier
    class_values = (member for member in test.members.values() if isinstance(member.node, ast.Assign))
    whole = "\n".join(text(definition.node) for definition in (*test.reached, *class_values))
    old = change.old
    claimed = f"{text(old.subject)} {text(old.expected)} {old.source}"
    surroundings = f"{whole} {claimed} {' '.join(test.module.bindings)}"
    return code.is_gone_from(claimed if change.later else f"{whole} {claimed}", surroundings)
