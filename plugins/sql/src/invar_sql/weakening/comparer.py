"""Each invariant at the base must still be there, under any name and in any file, and ask for no less."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from attrs import evolve

from invar_core import Location
from invar_core.weakening import NOT_COMPARED, SETTINGS, Base, Stricter, Weakening, change_id, compare_fields
from invar_sql.invariant import ExtendedForm, Invariant
from invar_sql.project import DEFAULT_PLACES, load_invariants
from invar_sql.settings import InvariantSettings
from invar_sql.thresholds import telling_values

CODE = "invariant_weakened"
_MAX_NAMED = 5
# The statement and the masks are compared apart. An invariant that runs out of time is unchecked, and no pass.
_STRICTER: dict[str, Stricter] = {
    **dict.fromkeys(("name", "description", "tags", "timeout", "max_rows", "location", "mask"), "any"),
    **dict.fromkeys(("sql", "short_form"), "any"),
}


def compare(base: Base) -> Iterator[Weakening]:
    before, after = base.settings("invariants", InvariantSettings)
    places = [before.file] if before.file else DEFAULT_PLACES
    if before == after and base.is_unchanged(*places):
        return
    if not (earlier := base.load(load_invariants, *places)):
        return
    sources: dict[str, Stricter] = {
        "database": lambda old, new: None,
        "readable_paths": lambda old, new: {*new} <= {*old},
    }
    yield from compare_fields(before, after, {"*": "any", **sources}, prefix="invariants.")
    if after.file and not (base.context.root / after.file).exists():
        yield from weakened(earlier, [])
    else:
        yield from weakened(earlier, load_invariants(base.context))


def weakened(earlier: Sequence[Invariant], later: Sequence[Invariant]) -> Iterator[Weakening]:
    by_name = {invariant.name: invariant for invariant in later}
    by_topic: dict[object, list[Invariant]] = {}
    for invariant in later:
        by_topic.setdefault(_topic(invariant), []).append(invariant)
    unmasked: dict[str, list[str]] = {}
    old_names = {invariant.name for invariant in earlier}
    for old in earlier:
        namesake = [by_name[old.name]] if old.name in by_name else []
        alike = [*namesake, *by_topic.get(_topic(old), ())]
        keepers = [next((new for new in alike if not any(_differences(part, new))), None) for part in _parts(old)]
        renamed = (new for new in alike if new.name not in old_names and _is_on_the_same(old, new))
        successor = next(iter([*namesake, *renamed]), None)
        if not all(keepers):
            yield from _differences(old, successor) if successor else [_removed(old)]
        for new in filter(None, keepers if all(keepers) else [successor]):
            for column in _masked(old) - _masked(new):
                unmasked.setdefault(column, []).append(new.name)
    for column, names in sorted(unmasked.items()):
        named = ", ".join(names[:_MAX_NAMED]) + f" and {len(names) - _MAX_NAMED} more" * (len(names) > _MAX_NAMED)
        message = f"{column} is no longer masked in {named}"
        yield Weakening(CODE, "mask", message, change_id(SETTINGS, column, *sorted(names)), evidence={"change": "mask"})


def _topic(invariant: Invariant) -> object:
    """What a renamed invariant is found by."""
    from invar_sql.weakening.queries import canonical

    form = invariant.short_form
    return (form.kind, form.table.casefold()) if form else canonical(invariant.sql)


def _columns(invariant: Invariant) -> set[str]:
    form = invariant.short_form
    return {name.casefold() for name in form.columns} if form and form.columns else {""}


def _is_on_the_same(old: Invariant, new: Invariant) -> bool:
    if old.short_form and new.short_form and old.short_form.kind == "totals":
        return old.short_form.to == new.short_form.to
    return bool(_columns(old) & _columns(new))


def _masked(invariant: Invariant) -> set[str]:
    return {name.casefold() for name in invariant.mask}


def _parts(invariant: Invariant) -> list[Invariant]:
    """`not_null` on several columns may be split into several invariants, unless they would each tolerate rows."""
    form = invariant.short_form
    if not form or form.kind != "not_null" or not _fails_on_any_row(invariant):
        return [invariant]
    return [evolve(invariant, short_form=evolve(form, columns=(column,))) for column in form.columns]


def _ranks(invariant: Invariant, *others: Invariant) -> list[int]:
    """How severe it is at each value that tells its thresholds, and those of the others, apart."""
    conditions = [text for it in (invariant, *others) for text in (it.threshold, it.warn_if)]

    def rank(value: Decimal) -> int:
        return severity.rank if (severity := invariant.severity_at(value)) else -1

    return list(map(rank, telling_values(conditions, is_count=not invariant.measure)))


def _is_as_strict(old: Invariant, new: Invariant) -> bool:
    return all(after >= before for before, after in zip(_ranks(old, new), _ranks(new, old), strict=True))


def _is_worse_with_more(invariant: Invariant) -> bool:
    return not invariant.measure and (ranks := _ranks(invariant)) == sorted(ranks)


def _fails_on_any_row(invariant: Invariant) -> bool:
    return _is_worse_with_more(invariant) and invariant.severity_at(1) == invariant.severity


def _statement(invariant: Invariant) -> object:
    return invariant.short_form or _topic(invariant)


def _removed(old: Invariant) -> Weakening:
    place = old.location and Location(old.location.file)
    message = f"the invariant {old.name} is no longer checked"
    return Weakening(
        CODE, old.name, message, change_id(CODE, old.name, old.sql, old.short_form), place, {"change": "removed"}
    )


def _differences(old: Invariant, new: Invariant) -> Iterator[Weakening]:
    from invar_sql.weakening.forms import stricter_terms
    from invar_sql.weakening.queries import canonical, covers_as_much, finds_as_much

    def fields(before: object, after: object, stricter: dict[str, Stricter]) -> Iterator[Weakening]:
        prefix = f"{new.name}: "
        return compare_fields(
            before, after, stricter, code=CODE, subject=new.name, prefix=prefix, location=new.location
        )

    def columns_ask_as_much(before: Sequence[str], after: Sequence[str]) -> bool | None:
        first, second = _columns(old), _columns(new)
        if kind == "not_null":
            return first <= second
        # A shorter key is unique in fewer tables, but its duplicates fall into fewer groups.
        return (second <= first if _fails_on_any_row(old) else second == first) if kind == "unique" else None

    is_as_strict = old.measure != new.measure or _is_as_strict(old, new)  # another measure is reported by itself
    thresholds = dict.fromkeys(("tolerate", "fail_if", "warn_if", "severity"), lambda before, after: is_as_strict)
    yield from fields(old, new, _STRICTER | thresholds)
    # Finding more rows asks for more only where more rows are worse.
    if (old.measure or old.fail_if) and not _is_worse_with_more(old) and _statement(old) != _statement(new):
        identity = change_id(CODE, old.name, _statement(old), _statement(new))
        message = f"{new.name}: its query was rewritten, and its threshold may now be easier to meet"
        yield Weakening(NOT_COMPARED, new.name, message, identity, new.location, {"change": "sql"})
        return
    if old.short_form and new.short_form and (kind := old.short_form.kind) == new.short_form.kind:
        stricter: dict[str, Stricter] = {
            "columns": columns_ask_as_much,
            # By their text, since Python takes True for 1.
            "values": lambda before, after: set(map(repr, after)) <= set(map(repr, before)),
            "where": covers_as_much,
        }
        if isinstance(old.short_form, ExtendedForm) and isinstance(new.short_form, ExtendedForm):
            stricter |= stricter_terms(old.short_form, new.short_form)
        yield from fields(old.short_form, new.short_form, stricter)
    elif not (verdict := None if old.short_form or new.short_form else finds_as_much(old.sql, new.sql)):
        identity = change_id(CODE, old.name, canonical(old.sql), old.short_form, canonical(new.sql), new.short_form)
        evidence = {"change": "sql", "before": old.sql or old.description, "after": new.sql or new.description}
        code, what = (NOT_COMPARED, "was rewritten, and may find") if verdict is None else (CODE, "now finds")
        yield Weakening(code, new.name, f"{new.name}: its query {what} fewer rows", identity, new.location, evidence)
