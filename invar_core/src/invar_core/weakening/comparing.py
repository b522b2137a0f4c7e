"""Running every plugin's comparer, and making one report of what they find."""

from contextlib import suppress

from invar_core.context import Context
from invar_core.descriptors import Comparer
from invar_core.errors import Interrupted, InvarError, UsageError, describe_exception
from invar_core.git import Commit
from invar_core.lazy import resolve
from invar_core.report import Check, Report
from invar_core.vocabulary import Basis, Outcome
from invar_core.weakening.acceptance_file import NAME, Acceptance, parse_acceptances, read_acceptances
from invar_core.weakening.base import Base, UnreadableBase
from invar_core.weakening.findings import KIND, NOT_COMPARED, Weakening, change_id, reported

_OPEN = (Outcome.UNCHECKED, Outcome.VIOLATED)


def compare_with_base(context: Context, commit: Commit, *, caller: object = None, subject: str = "project") -> Report:
    """Every part's weakenings, less those that a person accepted. `subject` names the check that holds without any."""
    accepted = {acceptance.id: acceptance for acceptance in read_acceptances(context.root)}
    with Base.opened(context, commit, caller) as base:
        found = [item for comparer in context.collect("invar_comparers").values() for item in _found_by(comparer, base)]
    # Comparers that read the same broken file each say so.
    weakenings = list(
        {(item.id, item.subject, item.message): item for item in found if isinstance(item, Weakening)}.values()
    )
    others = Report.combine(item for item in found if isinstance(item, Report))
    weakenings = [weakening for weakening in weakenings if not _is_excused(weakening, others)]
    weakened = {weakening.subject for weakening in weakenings if weakening.kind == KIND}
    weakenings = [change for change in weakenings if not (change.is_consequence and change.subject in weakened)]
    reports = [reported(weakenings, commit.ref, accepted, _accepted_at(commit)), others]
    is_open = any(check.kind == KIND and check.outcome in _OPEN for check in others.checks)
    if not (is_open or weakened):
        detail = f"no check is weaker than at {commit.ref} ({commit.name[:12]})"
        reports.append(Report(checks=(Check(subject, KIND, Outcome.HELD, Basis.OBSERVED, detail),)))
    return Report.combine(reports)


def _is_excused(weakening: Weakening, others: Report) -> bool:
    subjects = (issue.subject for issue in others.issues if issue.code == weakening.excused_by)
    return any(f"{subject}.".startswith((f"{weakening.subject}.", f"{weakening.subject}::")) for subject in subjects)


def _found_by(comparer: Comparer, base: Base) -> list[Weakening | Report]:
    """What it found before it failed still counts."""
    found: list[Weakening | Report] = []
    try:
        for item in resolve(comparer.compare)(base):
            if not isinstance(item, Weakening | Report):
                raise TypeError(f"it gave {item!r}, not a Weakening or a Report")
            found.append(item)
    except UnreadableBase as problem:
        message = f"the base cannot be read: {problem}"
        return [*found, Weakening(NOT_COMPARED, "base", message, change_id(message, base.commit.name))]
    except Interrupted:
        raise
    except InvarError as error:
        if error.code in ("bad_settings", "bad_ref"):
            raise
        reason = f"it could not be compared with the base: {error}"
    except (Exception, SystemExit) as error:
        reason = f"its comparison with the base crashed: {describe_exception(error)}"
    else:
        return found
    return [*found, Report(checks=(Check(comparer.name, KIND, Outcome.UNCHECKED, detail=reason),))]


def _accepted_at(commit: Commit) -> list[Acceptance]:
    with suppress(UsageError):
        return parse_acceptances((commit.read(NAME) or b"").decode("utf-8-sig", errors="replace"))
    return []
