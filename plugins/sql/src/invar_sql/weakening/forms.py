"""Which changes to the terms of a range, an expression, freshness, a row count or totals ask for no less."""

from invar_core.weakening import Stricter
from invar_sql.bounds import seconds_in, tolerance_in
from invar_sql.invariant import ExtendedForm
from invar_sql.weakening.queries import canonical, covers_as_much


def stricter_terms(old: ExtendedForm, new: ExtendedForm) -> dict[str, Stricter]:
    """A term that is not here, such as a pattern, cannot be compared."""
    terms: dict[str, Stricter] = {
        "bounds": lambda before, after: _is_within(old, new),
        "expression": lambda before, after: covers_as_much(after, before),
        "within": lambda before, after: seconds_in(after) <= seconds_in(before),
        "tolerance": _tolerates_no_more,
        **dict.fromkeys(("sum", "to_sum", "to_where"), _is_respelt),
    }
    if old.kind == "freshness":
        terms["where"] = lambda before, after: covers_as_much(after, before)  # more rows may bring a newer one
    elif old.kind in ("row_count", "totals"):
        terms["where"] = _is_respelt
    if old.kind == "totals":
        terms["columns"] = terms["fields"] = lambda before, after: False if set(after) < set(before) else None
    return terms


def _is_within(old: ExtendedForm, new: ExtendedForm) -> bool | None:
    for end, before in old.limits.items():
        after, inwards = new.limits.get(end), 1 if end == "lower" else -1
        if after and after.is_time != before.is_time:
            return None
        if not after or (after.value * inwards, after.is_open) < (before.value * inwards, before.is_open):
            return False
    return True


def _tolerates_no_more(before: str, after: str) -> bool:
    return all(new <= old for old, new in zip(tolerance_in(before), tolerance_in(after), strict=True))


def _is_respelt(before: str, after: str) -> bool | None:
    return canonical(before) == canonical(after) or None
