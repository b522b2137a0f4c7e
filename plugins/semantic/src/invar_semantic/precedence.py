"""One fault, one issue. Where several rules see the same fault, the one that explains it best speaks for them.

Only a block stands in for another issue, so the verdict is the same with and without this step.
"""

from collections.abc import Callable, Sequence

from attrs import evolve

from invar_core import Issue, Remediation, Severity

_BAD_JOINS = ("MISSING_JOIN_CONDITION", "JOIN_KEY_MISMATCH", "PARTIAL_KEY_JOIN")
_REPEATS = ("JOIN_FAN_OUT", "CHASM_TRAP", "UNSAFE_ONE_TO_MANY_JOIN", "POSSIBLE_FAN_OUT", "AMBIGUOUS_COUNT")
_CANNOT_RUN = ("INVALID_SQL", "AMBIGUOUS_COLUMN", "FOREIGN_FUNCTION", "UNKNOWN_TABLE", "UNKNOWN_COLUMN", "BARE_COLUMN")


def _tables(issue: Issue) -> set[str]:
    owners = (name.rpartition(".")[0] for name in issue.evidence.get("variables", ()))
    return {*issue.evidence.get("tables", ()), *owners}


def _is_repeated_by(repeat: Issue, join: Issue) -> bool:
    return not _tables(join).isdisjoint(repeat.evidence.get("repeated_by", ()))


def _is_same_repeat(repeat: Issue, ratio: Issue) -> bool:
    return repeat.evidence == ratio.evidence


def _is_same_value(issue: Issue, other: Issue) -> bool:
    return all(issue.evidence[key] == other.evidence[key] for key in ("data_product", "variable", "value"))


def _is_same_join(*issues: Issue) -> bool:
    first, second = (it.evidence.get("variables") or (it.evidence["left"], it.evidence["right"]) for it in issues)
    return set(first) == set(second)


def _is_same_list(nullable: Issue, found: Issue) -> bool:
    return set(nullable.evidence["variables"]) <= set(found.evidence["variables"])


def _is_what_the_engine_says(issue: Issue, rejection: Issue) -> bool:
    said = rejection.evidence["engine_message"].casefold()
    if issue.code == "BARE_COLUMN":
        return "group by" in said
    name = issue.evidence.get("column") or issue.evidence.get("table") or ""
    return str(name).rpartition(".")[2].casefold() in said


# The codes that give way, those that they give way to, and whether two such issues are of one fault.
_PRECEDENCE: tuple[tuple[Sequence[str], Sequence[str], Callable[[Issue, Issue], bool]], ...] = (
    ((*_REPEATS, "UNKNOWN_GRAIN"), _BAD_JOINS, _is_repeated_by),
    (("JOIN_FAN_OUT",), ("UNSAFE_ONE_TO_MANY_JOIN",), _is_same_repeat),
    (("JOIN_NO_MATCH",), ("JOIN_KEY_MISMATCH",), _is_same_join),
    (("JOIN_KEY_MISMATCH",), ("JOIN_NO_MATCH",), _is_same_join),
    (("NOT_IN_NULLABLE",), ("NOT_IN_FINDS_NULL",), _is_same_list),
    (("VALUE_OUTSIDE_DOMAIN",), ("LITERAL_NO_MATCH",), _is_same_value),
    (_CANNOT_RUN, ("ENGINE_REJECTS",), _is_what_the_engine_says),
)


def one_for_each_fault(issues: Sequence[Issue]) -> list[Issue]:
    kept = list(issues)
    for minor_codes, major_codes, is_one_fault in _PRECEDENCE if issues[1:] else ():
        for major in [issue for issue in kept if issue.code in major_codes and issue.severity == Severity.BLOCK]:
            if minors := [issue for issue in kept if issue.code in minor_codes and is_one_fault(issue, major)]:
                gone = set(map(id, minors))
                kept = [_speaking_for(it, minors) if it is major else it for it in kept if id(it) not in gone]
    return [_without_futile_repair(issue, kept) for issue in kept]


def _speaking_for(major: Issue, minors: Sequence[Issue]) -> Issue:
    """The rule that says best what is wrong may not know best what to write instead."""
    if major.code in ("JOIN_NO_MATCH", "UNSAFE_ONE_TO_MANY_JOIN"):
        return evolve(major, remediations=minors[0].remediations)
    if major.code != "ENGINE_REJECTS":
        return major
    steps = (Remediation("REWRITE_QUERY", _advice(issue)) for issue in minors if issue.code != "UNKNOWN_TABLE")
    return evolve(major, remediations=tuple(steps) or major.remediations)


def _advice(issue: Issue) -> str:
    """The next steps of the other rules speak of the catalog, or of naming a database, and the engine has spoken."""
    has_next_step = issue.code in ("BARE_COLUMN", "AMBIGUOUS_COLUMN")
    return f"{issue.message} {issue.remediations[0].description}" if has_next_step else issue.message


def _without_futile_repair(issue: Issue, issues: Sequence[Issue]) -> Issue:
    """Taking each row once does not mend a join that has no condition: every group would get the grand total."""
    joins = (other for other in issues if other.code == "MISSING_JOIN_CONDITION" and _is_repeated_by(issue, other))
    join = next(joins, None) if issue.code in _REPEATS else None
    return evolve(issue, remediations=join.remediations) if join else issue
