"""A change that weakens a check, or that could not be judged, and how it is reported."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from attrs import field, frozen

from invar_core.cache import digest
from invar_core.report import Check, Issue, Location, Remediation, Report, Table
from invar_core.vocabulary import Outcome, Severity
from invar_core.weakening.acceptance_file import NAME, Acceptance

KIND = "weakening"
SETTINGS, NOT_COMPARED, ACCEPTED = "settings_loosened", "not_compared", "weakening_accepted"
_ID_LENGTH = 12


@frozen
class Weakening:
    """A check that asks for less; or, with the code `NOT_COMPARED`, a change to one that cannot be judged.

    Make `id` with `change_id`, of what was there before and after and nothing else, so that an acceptance fits no
    other change. A change of something other than a check has the `kind` of its own check, and its own `advice`.
    One that `is_consequence` of a weaker check is left out where its subject has such a finding, and so is one
    that is `excused_by` the code of an issue about its subject, or about a part of that.
    """

    code: str
    subject: str
    message: str
    id: str
    location: Location | None = None
    evidence: dict[str, Any] = field(factory=dict)
    kind: str = KIND
    advice: tuple[Remediation, ...] = ()
    is_consequence: bool = False
    excused_by: str = ""


def change_id(*parts: object) -> str:
    return digest(*map(str, parts))[:_ID_LENGTH]


def reported(
    changes: Iterable[Weakening], base: str, accepted: Mapping[str, Acceptance], known_at_base: Iterable[Acceptance]
) -> Report:
    """One check for each subject, and an issue for each change."""
    by_subject: dict[tuple[str, str], list[Weakening]] = {}
    for change in changes:
        by_subject.setdefault((change.subject, change.kind), []).append(change)
    every = [change for group in by_subject.values() for change in group]
    used, known = {change.id for change in every}, set(known_at_base)
    # Anything that can write files can write an acceptance, so each new one is shown, whether it applies or not.
    rows = tuple(
        (
            acceptance.id,
            acceptance.subject,
            acceptance.reason,
            acceptance.by,
            _standing(acceptance.id in used, acceptance in known),
        )
        for acceptance in accepted.values()
        if acceptance.id in used or acceptance not in known
    )
    return Report(
        checks=tuple(_check(subject, kind, group, accepted) for (subject, kind), group in by_subject.items()),
        issues=tuple(_issues(every, base, accepted, known)),
        tables=(Table(f"Accepted in {NAME}", ("id", "subject", "reason", "by", "entry"), rows),) if rows else (),
    )


def _standing(is_used: bool, is_known: bool) -> str:
    return ("as at the base" if is_known else "new since the base") + ("" if is_used else ", unused")


def _check(subject: str, kind: str, changes: list[Weakening], accepted: Mapping[str, Acceptance]) -> Check:
    open_changes = [change for change in changes if change.id not in accepted]
    if codes := [change.code for change in open_changes if change.code != NOT_COMPARED]:
        return Check(subject, kind, Outcome.VIOLATED, detail=", ".join(dict.fromkeys(codes)))
    if open_changes:
        return Check(subject, kind, Outcome.UNCHECKED, detail="; ".join(change.message for change in open_changes))
    reasons = dict.fromkeys(accepted[change.id].reason for change in changes)
    return Check(subject, kind, Outcome.SKIPPED, detail=f"accepted: {'; '.join(reasons)}")


def _issues(
    changes: list[Weakening], base: str, accepted: Mapping[str, Acceptance], known: set[Acceptance]
) -> Iterator[Issue]:
    for change in changes:
        evidence = {**change.evidence, "id": change.id}
        if acceptance := accepted.get(change.id):
            is_new = acceptance not in known
            message = (
                f"{change.message}\nAccepted{f' by {acceptance.by}' if acceptance.by else ''}: {acceptance.reason}"
            )
            message += f"\nThat entry of {NAME} is new since the base: check that a person made it." * is_new
            evidence |= {"code": change.code, "reason": acceptance.reason, "by": acceptance.by, "is_new": is_new}
            yield Issue(ACCEPTED, Severity.INFO, change.subject, message, change.location, evidence)
            continue
        command = f'invar accept {change.id} --base {base} --reason "..."'
        ask = Remediation("ASK_A_PERSON", f"If it is deliberate, ask a person to run: {command}", {"id": change.id})
        if change.code == NOT_COMPARED:
            message = "this change could not be compared with the base, so it waits for a person"
            yield Issue(change.code, Severity.ACK, change.subject, message, change.location, evidence, (ask,))
        else:
            restore = Remediation("RESTORE_CHECK", "Restore the check, and change the code so that it passes.")
            steps = (*(change.advice or [restore]), ask)
            yield Issue(change.code, Severity.BLOCK, change.subject, change.message, change.location, evidence, steps)
