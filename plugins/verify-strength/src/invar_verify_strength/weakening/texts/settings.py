"""Settings that ask for less than they did, and a baseline that hides more."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import fields

from invar_core import Context, Location
from invar_core.weakening import NOT_COMPARED, SETTINGS, Weakening, change_id
from invar_python import Zone
from invar_python.versions import Rulebook, Version
from invar_verify_strength.weakening.codes import BASELINE
from invar_verify_strength.weakening.texts.comparison import Comparison
from invar_verify_strength.weakening.texts.mypy_settings import looser_mypy_settings

_SUBJECT, _BASELINE_FILE = "settings", "invar-baseline.jsonl"
_LOOSER_WHEN_HIGHER = (
    *("max_file_lines", "max_function_lines", "size_warning_threshold", "entry_max_lines", "shell_max_branches"),
    *("shell_complexity_debt_limit", "timeout_call", "escape_suppressible_per_file", "escape_suppressible_per_project"),
    *("escape_expensive_per_file", "escape_expensive_per_project", "escape_budget_limit", "escape_warning_threshold"),
    *("escape_exempt_limit", "escape_exempt_warning"),
)
_LOOSER_WHEN_LOWER = (
    *("require_contracts", "require_doctests", "strict_pure", "verify_shell", "max_examples"),
    *("kernel_confinement", "max_paths", "timeout_hypothesis", "timeout_crosshair", "timeout_crosshair_per_condition"),
)
_LOOSER_WHEN_SHORTER = ("forbidden_imports", "purity_impure")
# Zones are judged by their effect on each file. The others can fail no run, or only leave it incomplete.
_JUDGED_APART = (
    *("core_paths", "shell_paths", "core_patterns", "shell_patterns", "style_paths", "exclude_paths", "purity_pure"),
    *("rule_exclusions", "severity_overrides", "entry_point_thresholds", "escape_exempt_patterns"),
    *("timeout_import", "timeout_doctest", "allow_effects"),
    *("pattern_min_confidence", "pattern_priorities", "pattern_exclude", "skip_verifiers"),
)
_LEFT_OUT_ANYWAY = {"tests", "test", "build", "dist", "scripts", "templates", "venv", ".venv", "__pycache__", ".git"}
_LEVELS = {"off": 0, "info": 1, "warn": 2, "warning": 2, "ack": 3, "error": 4, "block": 4}
_LOOSE_FLAGS = {"SKIP", "IGNORE_EXCEPTION_DETAIL"}
_CORE_LIMITS = {"max_file_lines": 500, "max_function_lines": 50}
_MAX_NAMED = 5


def looser_settings(comparison: Comparison, context: Context) -> Iterator[Weakening]:
    history = comparison.history
    old, new = history.then.rulebook, history.now.rulebook
    if history.problem:
        message = f"the settings at the base cannot be read: {history.problem}"
        yield Weakening(NOT_COMPARED, _SUBJECT, message, change_id(history.problem, new.guard))
    for key, what in (*_looser(old, new, context), *looser_mypy_settings(history)):
        yield Weakening(SETTINGS, _SUBJECT, f"{key} {what}", change_id(SETTINGS, key, what), evidence={"setting": key})
    known = (*_LOOSER_WHEN_HIGHER, *_LOOSER_WHEN_LOWER, *_LOOSER_WHEN_SHORTER, *_JUDGED_APART)
    for key in (field.name for field in fields(type(new.guard)) if field.name not in known):
        if (before := getattr(old.guard, key)) != (after := getattr(new.guard, key)):
            message = f"{key} went from {before} to {after}, and it is not known whether that is looser"
            yield Weakening(NOT_COMPARED, _SUBJECT, message, change_id(message))
    for what, paths in _files_checked_less(comparison, context).items():
        named = ", ".join(paths[:_MAX_NAMED]) + f" and {len(paths) - _MAX_NAMED} more" * (len(paths) > _MAX_NAMED)
        evidence = {"setting": "files", "files": paths}
        yield Weakening(SETTINGS, _SUBJECT, f"{what}: {named}", change_id(what, *paths), Location(paths[0]), evidence)


def _looser(old: Rulebook, new: Rulebook, context: Context) -> Iterator[tuple[str, str]]:
    for key in (*_LOOSER_WHEN_HIGHER, *_LOOSER_WHEN_LOWER):
        before, after = getattr(old.guard, key), getattr(new.guard, key)
        # An unset size limit differs by zone. It is judged by the core's, which is the lowest.
        first, second = (_CORE_LIMITS[key] if side is None else side for side in (before, after))
        if second > first if key in _LOOSER_WHEN_HIGHER else second < first:
            yield key, f"went from {_written(before)} to {_written(after)}"
    for key in dict.fromkeys([*old.guard.entry_point_thresholds, *new.guard.entry_point_thresholds]):
        before, after = (
            guard.entry_point_thresholds.get(key, guard.entry_max_lines) for guard in (old.guard, new.guard)
        )
        if after > before:
            yield f"entry_point_thresholds.{key}", f"went from {before} to {after}"
    for key, demanded in _demands(old).items():
        if lost := demanded - _demands(new)[key]:
            yield key, f"lost {', '.join(sorted(lost))}"
    for key, allowed in _allowances(new).items():
        had = _allowances(old)[key]
        if gained := {name for name in allowed - had if f"* in {name.partition(' in ')[2]}" not in had}:
            yield key, f"gained {', '.join(sorted(gained))}"
    usual = {_rule(name): str(rule.severity) for name, rule in context.collect("invar_rules").items()}
    levels = [{_rule(k): str(v) for k, v in book.guard.severity_overrides.items()} for book in (old, new)]
    for name in sorted(levels[0].keys() | levels[1].keys()):
        before, after = (level.get(name, usual.get(name, "warn")) for level in levels)
        if _LEVELS[after] < _LEVELS[before]:
            yield f"severity_overrides.{name}", f"went from {before} to {after}"


def _written(value: object) -> str:
    return "its default" if value is None else str(value).lower()


def _rule(written: str) -> str:
    return written.strip().lower().replace("-", "_")


def _demands(book: Rulebook) -> dict[str, set[str]]:
    return {key: set(getattr(book.guard, key)) for key in _LOOSER_WHEN_SHORTER}


def _allowances(book: Rulebook) -> dict[str, set[str]]:
    guard = book.guard
    inline: Any = guard.escape_exempt_patterns
    by_rule = inline if isinstance(inline, Mapping) else {"*": inline}
    exempt = [*by_rule.items(), *((name, patterns.patterns) for name, patterns in book.exempt.items())]
    return {
        "exclude_paths": {pattern.strip("/") for pattern in guard.exclude_paths or ()} - _LEFT_OUT_ANYWAY,
        "skip_verifiers": set(guard.skip_verifiers),
        "purity_pure": set(guard.purity_pure),
        "rule_exclusions": {
            f"{_rule(name)} in {exclusion.pattern}" for exclusion in guard.rule_exclusions for name in exclusion.rules
        },
        "exempt": {f"{_rule(name)} in {pattern}" for name, patterns in exempt for pattern in patterns},
        "doctest_optionflags": _LOOSE_FLAGS.intersection(book.doctest_flags),
    }


def _files_checked_less(comparison: Comparison, context: Context) -> dict[str, list[str]]:
    then, now = comparison.history.then, comparison.history.now
    found = {"the guard no longer checks these files": comparison.dropped} if comparison.dropped else {}
    if then.rulebook.guard == now.rulebook.guard:
        return found
    rules = context.rules("python").values()
    off_then, off_now = then.style_rules_off(rules), now.style_rules_off(rules)
    # A rule that is off by its severity is judged by that.
    off = {_rule(name) for name, level in now.rulebook.guard.severity_overrides.items() if level == "off"}
    for path in sorted(then.paths & now.paths):
        before, after = then.zone_by_path(path), now.zone_by_path(path)
        has_left = before == Zone.CORE or (before == Zone.SHELL and after != Zone.CORE)
        if before != after and (has_left or _has_unverified_contracts(now, path)):
            found.setdefault(f"these files went from the zone `{before}` to `{after}`", []).append(path)
        elif lost := off_now(path) - off_then(path) - off:
            found.setdefault(f"these files are no longer held to {', '.join(sorted(lost))}", []).append(path)
    return found


def _has_unverified_contracts(version: Version, path: str) -> bool:
    file = version.file(path)
    is_skipped = file.zone == Zone.SHELL and not version.rulebook.guard.verify_shell
    return is_skipped and any(function.has_contract for function in file.functions)


def grown_baseline(comparison: Comparison) -> Iterator[Weakening]:
    """An entry that followed its function to a new file or name is no growth."""
    history = comparison.history
    moves = {(old.file.path, old.name): (new.file.path, new.name) for old, new in comparison.pairs.items()}
    files = {old[0]: new[0] for old, new in moves.items() if old[0] not in history.now.paths}

    def key(entry: Any, place: tuple[str, str]) -> tuple[str, ...]:
        word = entry.symbol.rpartition(".")[2]
        return *place, entry.rule, entry.message.replace(word, "") if word else entry.message

    sizes: dict[tuple[str, ...], list[int]] = {}
    for entry in sorted(history.then.rulebook.baseline, key=lambda entry: entry.size):
        place = moves.get(entry[:2], (files.get(entry.file, entry.file), entry.symbol))
        sizes.setdefault(key(entry, place), []).append(entry.size)
    kept = Counter(history.then.rulebook.baseline) & Counter(history.now.rulebook.baseline)
    rows = []
    for entry in sorted(history.now.rulebook.baseline, key=lambda entry: -entry.size):
        alike = sizes.get(key(entry, entry[:2]))
        kept[entry] -= 1
        if (not alike or alike.pop() < entry.size) and kept[entry] < 0:
            rows.append([entry.file, entry.symbol, entry.rule, entry.message, entry.size or ""])
    if rows:
        message = f"{_BASELINE_FILE} hides {len(rows)} finding(s) that it did not hide at the base"
        evidence = {"columns": ["file", "symbol", "rule", "message", "size"], "rows": rows}
        identity = change_id(BASELINE, sorted(map(str, rows)))
        yield Weakening(BASELINE, _BASELINE_FILE, message, identity, Location(_BASELINE_FILE), evidence)
