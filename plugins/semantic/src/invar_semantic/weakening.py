"""`--base` for the query gate: its rules, its catalog, the files that it checks, and acknowledgements.

A catalog may gain entries and restrictions. One that loses a restriction is looser. Any other change to a fact can
let a wrong query through, and so waits for a person.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from invar_core import Context, Location, Rule, Severity
from invar_core.weakening import NOT_COMPARED, SETTINGS, Base, Stricter, Weakening, change_id, compare_fields
from invar_semantic.catalog.settings import DEFAULT_CATALOG, QuerySettings

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog, DataProduct, RulePolicy

CATALOG, RULE, ACKNOWLEDGED = "catalog_loosened", "query_rule_weakened", "acknowledgement_added"
_ACKNOWLEDGEMENTS = "invar-acknowledgements.json"
_MAX_NAMED, _MAX_QUERY = 5, 200


def _may_be_added(before: object, after: object) -> bool | None:
    return True if not before else False if not after else None


def _may_be_narrowed(before: Any, after: Any) -> bool:
    """An empty list restricts nothing."""
    return not before or (bool(after) and set(after) <= set(before))


def _may_gain_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool | None:
    return all(after.get(key) == value for key, value in before.items()) or None


def _may_be_reordered(before: Any, after: Any) -> bool | None:
    return set(before) == set(after) or _may_be_added(before, after)


def _restriction(before: object, after: object) -> bool | None:
    return before is None


_VARIABLE: dict[str, Stricter] = {
    **dict.fromkeys(("type", "unit", "numerator", "denominator", "universe", "concept"), _may_be_added),
    **dict.fromkeys(("domain", "methodology"), _may_be_added),
    **dict.fromkeys(("additive_over_time", "additive_over_levels"), "lower"),
    **dict.fromkeys(("levels", "time_grains"), _may_be_narrowed),
    "description": "any",
    "nullable": lambda before, after: bool(after),
    "allowed_aggregations": "subset",
    "rollup": lambda before, after: after == "forbid",
    "policy": lambda before, after: after == "not_aggregatable",
    "is_guess": lambda before, after: False if after else None,
}
_PRODUCT: dict[str, Stricter] = {
    **dict.fromkeys(("description", "variables"), "any"),
    **dict.fromkeys(("universe", "time", "reference_system", "methodology"), _may_be_added),
    **dict.fromkeys(("grain", "time_grains"), _may_be_reordered),
    **dict.fromkeys(("references", "entities", "dimensions", "levels.keys"), _may_gain_keys),
    **dict.fromkeys(("require_time_filter", "suppression.threshold"), "higher"),
    "all_columns": lambda before, after: bool(after) or not before,
    **dict.fromkeys(("freshness.warn_after_days", "freshness.block_after_days"), "lower"),
    **dict.fromkeys(("time_series", "levels.forbidden_rollups"), "superset"),
    # A new key can lift a block, and so can a new guess. Without a key, Invar assumes less.
    "keys": "subset",
    "foreign_keys": "superset",
    "guessed": lambda before, after: None if set(after) <= set(before) else False,
    "sql": lambda before, after: False if after is None else None,
    "is_guess": lambda before, after: after or None,
}
_TABLES = ("data_products", "universes", "code_lists", "reference_systems", "metrics")
_CATALOG: dict[str, Stricter] = {**dict.fromkeys(("rules", *_TABLES), "any"), "calendar": _may_be_added}
_DESCRIBED: dict[str, Stricter] = {"description": "any"}
_SYSTEM: dict[str, Stricter] = {"description": "any", "versions": "superset", "crosswalks": "superset"}


def compare(base: Base) -> Iterator[Weakening]:
    before, after = base.settings("query", QuerySettings)
    yield from _files_left_out(base.context, before, after)
    yield from compare_fields(before, after, {"*": "any", "database": _asks_as_much}, prefix="query.")
    yield from _grains_loosened(base, after)
    if base.commit.differing([_ACKNOWLEDGEMENTS]):
        yield from _new_acknowledgements(base)
    old_file, new_file = (settings.catalog or DEFAULT_CATALOG for settings in (before, after))
    if (before == after and base.is_unchanged(old_file)) or not _was_catalog(base, before, old_file):
        return
    from invar_semantic.catalog.loading import project_catalog

    yield from compare_fields(
        before, after, dict.fromkeys(("catalog", "queries", "database", "probe_timeout"), "any"), prefix="query."
    )
    if not (base.context.root / new_file).exists():
        message = f"the catalog {old_file} is gone, and the query gate with it"
        yield Weakening(CATALOG, old_file, message, change_id(CATALOG, old_file), Location(old_file))
        return
    old, new = base.load(partial(project_catalog, given=None), old_file), project_catalog(base.context, None)
    yield from _lowered_rules(old.rules, new.rules, base.context.rules("query"), new_file)
    yield from _loosened_catalog(old, new, new_file)


def _asks_as_much(before: str | bool, after: str | bool) -> bool | None:
    """Another database may have no rows to find a fault in."""
    return None if before and after else bool(after)


def _grains_loosened(base: Base, settings: QuerySettings) -> Iterator[Weakening]:
    """Each column that a declared grain gains lets more rows through."""
    if not settings.queries:
        return
    if not base.commit.differing(path for path in base.commit.blobs if path.lower().endswith(".sql")):
        return
    from invar_semantic.commands import project_files
    from invar_semantic.plan.declared_grain import declared_columns

    context = base.context
    files = {context.relative(file) for file in project_files(context, settings.queries) if isinstance(file, Path)}
    for file in sorted(base.commit.differing(files & base.commit.blobs.keys())):
        old, new = (
            {name.casefold() for name in declared_columns((text or b"").decode(errors="replace"), ()) or ()}
            for text in (base.commit.read(file), base.commit.read_today(file))
        )
        if old and not (new and new <= old):
            message = f"the declared grain went from {', '.join(sorted(old))} to {', '.join(sorted(new)) or 'none'}"
            yield Weakening(RULE, file, message, change_id(RULE, file, message), Location(file))


def _was_catalog(base: Base, settings: QuerySettings, file: str) -> bool:
    """Other tools also keep a catalog.yaml."""
    text = base.load(lambda earlier: (earlier.root / file).is_file() and (earlier.root / file).read_bytes(), file)
    return bool(text) and bool(settings.catalog or b"data_products" in (text or b""))


def _files_left_out(context: Context, before: QuerySettings, after: QuerySettings) -> Iterator[Weakening]:
    """A query that was deleted needs no check, so both lists are tried on today's files."""
    if set(before.queries) <= set(after.queries):
        return
    from invar_semantic.commands import project_files

    earlier, later = (
        {file for file in project_files(context, patterns) if isinstance(file, Path)}
        for patterns in (before.queries, after.queries)
    )
    if lost := sorted(earlier - later):
        paths = [context.relative(file) for file in lost]
        named = ", ".join(paths[:_MAX_NAMED]) + f" and {len(paths) - _MAX_NAMED} more" * (len(paths) > _MAX_NAMED)
        evidence = {"setting": "query.queries", "files": paths}
        message = f"query.queries no longer covers {named}"
        yield Weakening(SETTINGS, "settings", message, change_id(SETTINGS, "queries", *paths), evidence=evidence)


def _new_acknowledgements(base: Base) -> Iterator[Weakening]:
    """Whatever can write files can write one, just as it can write the guard's baseline."""
    from invar_semantic.acknowledgements import read_acknowledgements

    def waived(context: Context) -> set[tuple[str, str]]:
        return {(record.query, code) for record in read_acknowledgements(context.root) for code in record.codes}

    for query, code in sorted(waived(base.context) - base.load(waived, _ACKNOWLEDGEMENTS)):
        message = f"{code} is now acknowledged for: {' '.join(query.split())[:_MAX_QUERY]}"
        identity, place = change_id(ACKNOWLEDGED, query, code), Location(_ACKNOWLEDGEMENTS)
        yield Weakening(ACKNOWLEDGED, _ACKNOWLEDGEMENTS, message, identity, place, {"rule": code})


def _lowered_rules(old: "RulePolicy", new: "RulePolicy", rules: Mapping[str, Rule], file: str) -> Iterator[Weakening]:
    from invar_semantic.rules.declaring import PACKS

    stricter: dict[str, Stricter] = {
        "pack": lambda before, after: PACKS.index(after) >= PACKS.index(before),
        "strict": "higher",
        "severities": "any",
    }
    yield from compare_fields(old, new, stricter, code=RULE, subject=file, prefix="rules.", location=Location(file))
    by_code = {name.upper(): rule for name, rule in rules.items()}
    chosen = [{code.upper(): level for code, level in policy.severities.items()} for policy in (old, new)]
    for code in sorted(chosen[0].keys() | chosen[1].keys()):
        if (before := chosen[0].get(code)) == (after := chosen[1].get(code)):
            continue
        first, second = _rank(before, by_code.get(code), old), _rank(after, by_code.get(code), new)
        if first is not None and second is not None and second >= first:
            continue
        message = f"rules.severities.{code} went from {before or 'its default'} to {after or 'its default'}"
        kind = RULE if after == "off" or None not in (first, second) else NOT_COMPARED
        yield Weakening(kind, file, message, change_id(RULE, message), Location(file), {"rule": code})


def _rank(chosen: str | None, rule: Rule | None, policy: "RulePolicy") -> int | None:
    """How hard the rule fails a query: -1 if it is off. None for a rule that no installed plugin gives."""
    from invar_semantic.rules.declaring import PACKS

    if chosen == "off" or (not chosen and rule and rule.traits.get("pack") in PACKS[PACKS.index(policy.pack) + 1 :]):
        return -1
    if chosen:
        levels = [Severity(chosen)]
    elif rule:
        raised = policy.pack == "regulated" and rule.traits.get("regulated_severity")
        levels = [rule.severity, Severity(raised or rule.severity)]
    else:
        return None
    level = max(levels, key=lambda severity: severity.rank)
    return (Severity.BLOCK if policy.strict and level == Severity.WARN else level).rank


def _loosened_catalog(old: "Catalog", new: "Catalog", file: str) -> Iterator[Weakening]:
    def fields(before: object, after: object, stricter: Mapping[str, Stricter], name: str) -> Iterator[Weakening]:
        prefix = f"{name}." if name else ""
        return compare_fields(
            before, after, stricter, code=CATALOG, subject=file, prefix=prefix, location=Location(file)
        )

    def entries(
        name: str, before: Mapping[str, Any], after: Mapping[str, Any], differences: Callable[..., Iterator[Weakening]]
    ) -> Iterator[Weakening]:
        for key, entry in before.items():
            if key in after:
                yield from differences(entry, after[key], name=f"{name}.{key}")
            else:
                message = f"{name}.{key} was removed"
                yield Weakening(CATALOG, file, message, change_id(CATALOG, message, entry), Location(file))

    def product(before: "DataProduct", after: "DataProduct", name: str) -> Iterator[Weakening]:
        # Whole, such a part is a restriction. Where both versions have it, its own keys are compared.
        optional = ("levels", "suppression", "freshness")
        whole = {key: _restriction for key in optional if None in (getattr(before, key), getattr(after, key))}
        yield from fields(before, after, {**_PRODUCT, **whole}, name)
        yield from entries(name, before.variables, after.variables, partial(fields, stricter=_VARIABLE))

    def code_list(before: tuple[Any, ...], after: tuple[Any, ...], name: str) -> Iterator[Weakening]:
        if set(before) != set(after):
            identity = change_id(CATALOG, name, before, after)
            yield Weakening(NOT_COMPARED, file, f"{name} has other codes now", identity, Location(file))

    # A query names a table, and so a product is found by its table, whatever it is called.
    by_table = {entry.table: entry for entry in new.data_products.values()}
    products = {name: by_table[entry.table] for name, entry in old.data_products.items() if entry.table in by_table}
    yield from fields(old, new, _CATALOG, "")
    yield from entries("data_products", old.data_products, products | dict(new.data_products), product)
    yield from entries("universes", old.universes, new.universes, partial(fields, stricter=_DESCRIBED))
    yield from entries("metrics", old.metrics, new.metrics, partial(fields, stricter=_DESCRIBED))
    yield from entries("code_lists", old.code_lists, new.code_lists, code_list)
    yield from entries(
        "reference_systems", old.reference_systems, new.reference_systems, partial(fields, stricter=_SYSTEM)
    )
