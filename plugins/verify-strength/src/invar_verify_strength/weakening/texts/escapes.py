"""New ways around a check: skips, escape comments, comments that silence mypy, and moves out of the core."""

import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from invar_core import Location
from invar_core.weakening import Weakening, change_id
from invar_python import Zone
from invar_verify_strength.weakening.codes import ESCAPE, SKIP
from invar_verify_strength.weakening.texts.comparison import Comparison
from invar_verify_strength.weakening.texts.sources import Sources, Unit

_SKIPS = {"invar_runtime.skip_property_test": "@skip_property_test", "typing.no_type_check": "@no_type_check"}
_SILENCER = re.compile(r"#\s*(type:\s*ignore\b(?:\[[^\]]*\])?|mypy:.*\b(?:ignore|disable|allow|no)[-_].*)")


class _Escape(NamedTuple):
    path: str
    line: int
    unit: Unit | None
    text: str
    reason: str


def new_skips(comparison: Comparison) -> Iterator[Weakening]:
    earlier = {new: old for old, new in comparison.pairs.items()}
    for unit in comparison.later:
        had = earlier[unit].function.decorators if unit in earlier else ()
        if unit.file.path in comparison.changed_paths and comparison.is_asked(unit.file.path):
            for name in sorted((_SKIPS.keys() & unit.function.decorators) - set(had)):
                message, identity = f"{unit.name} gained {_SKIPS[name]}", change_id(SKIP, unit.subject, name)
                place = Location(unit.file.path, unit.function.line, 1)
                yield Weakening(SKIP, unit.subject, message, identity, place, {"change": "skip"})


def new_escapes(comparison: Comparison) -> Iterator[Weakening]:
    def today(escape: _Escape) -> tuple[object, str]:
        # One outside any definition goes with its file, unless that file is gone.
        file = escape.path if escape.path in comparison.later_paths else None
        return comparison.pairs.get(escape.unit, escape.unit) if escape.unit else file, escape.text

    known = Counter(today(escape) for path in comparison.earlier_paths for escape in _escapes(comparison.then, path))
    counts: Counter[tuple[str, str]] = Counter()
    for escape in (escape for path in comparison.changed_paths for escape in _escapes(comparison.now, path)):
        owner = escape.unit or (escape.path if escape.path in comparison.earlier_paths else None)
        subject = escape.unit.subject if escape.unit else escape.path
        counts[subject, escape.text] += 1
        known[owner, escape.text] -= 1
        if known[owner, escape.text] < 0 and comparison.is_asked(escape.path):
            message = f"there is a new escape, {escape.text}" + (f" ({escape.reason})" if escape.reason else "")
            identity = change_id(ESCAPE, subject, escape.text, counts[subject, escape.text])
            evidence = {"escape": escape.text, "reason": escape.reason}
            yield Weakening(ESCAPE, subject, message, identity, Location(escape.path, escape.line, 1), evidence)


def moves_out_of_the_core(comparison: Comparison) -> Iterator[Weakening]:
    """Moving a function with no contract to the shell is what the rules advise, so only a whole file counts."""
    gone = {path for path in comparison.earlier_paths if path not in comparison.later_paths}
    for old, new in comparison.pairs.items():
        is_whole = old.file.path in gone and new.file.path not in comparison.earlier_paths
        has_left = old.file.zone == Zone.CORE and new.file.zone != Zone.CORE and old.file.path != new.file.path
        # Contracts are verified in every zone but the shell.
        is_unverified = new.function.has_contract and old.file.zone != Zone.SHELL and new.file.zone == Zone.SHELL
        is_unverified &= not (old.file.zone == Zone.CORE or comparison.history.now.rulebook.guard.verify_shell)
        is_checked = new.function.has_contract or (is_whole and not old.function.has_contract)
        if ((has_left and is_checked) or is_unverified) and comparison.is_asked(old.file.path, new):
            origin = old.file.path + " out of the core" * has_left
            message = f"{old.name} moved from {origin}, to the zone `{new.file.zone}`"
            identity = change_id(SKIP, old.subject, new.subject, new.file.zone)
            place = Location(new.file.path, new.function.line, 1)
            yield Weakening(
                SKIP, new.subject, message, identity, place, {"change": "zone", "zone": new.file.zone.value}
            )


def _escapes(sources: Sources, path: str) -> Iterator[_Escape]:
    units = sources[path].units
    for line, rule, reason, symbol, _ in sources.version.escapes(path):
        unit = next((unit for unit in units if unit.name == symbol), None)
        text = rule if rule.startswith("@") else f"@invar:allow {rule}"
        yield _Escape(path, line, unit, text.lower().replace("-", "_"), reason)
    text = sources.version.text(path)
    for token in tokenize.generate_tokens(io.StringIO(text).readline) if _SILENCER.search(text) else ():
        if token.type == tokenize.COMMENT and (found := _SILENCER.match(token.string)):
            line = token.start[0]
            unit = next((unit for unit in reversed(units) if _holds(unit, line)), None)
            yield _Escape(path, line, unit, "# " + re.sub(r"([:,])\s*", r"\1 ", found[1].strip()), "")


def _holds(unit: Unit, line: int) -> bool:
    first = min(node.lineno for node in (unit.node, *getattr(unit.node, "decorator_list", ())))
    return first <= line <= (unit.node.end_lineno or first)
