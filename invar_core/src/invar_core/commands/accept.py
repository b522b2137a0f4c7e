"""The `accept` operation, with which a person records that a weaker check is deliberate."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from invar_core.context import Context
from invar_core.errors import UsageError, nearest
from invar_core.git import Commit, git_output
from invar_core.locking import locked
from invar_core.parameters import parameter
from invar_core.report import Issue
from invar_core.weakening.acceptance_file import NAME, Acceptance, read_acceptances, write_acceptances
from invar_core.weakening.comparing import compare_with_base
from invar_core.weakening.findings import ACCEPTED


@frozen(kw_only=True)
class AcceptRequest:
    change: tuple[str, ...] = parameter("The ids that --base gave.", default=(), positional=True)
    reason: str = parameter("Why the change is right. Every report shows it.")
    base: str = parameter("The git ref that was given to --base.", default="HEAD")
    all: bool = parameter("Accept every change since the base.", default=False)


@frozen
class Accepted:
    file: str
    changes: tuple[str, ...]


def accept(request: AcceptRequest, context: Context) -> Accepted:
    if not (reason := " ".join(request.reason.split())).strip("."):
        raise UsageError("The reason is empty.", "Say in --reason why the change is right.")
    if request.all == bool(request.change):
        raise UsageError("Name the changes to accept, or give --all.", "A check with --base gives their ids.")
    recorded = {acceptance.id: acceptance for acceptance in read_acceptances(context.root)}
    found = _changes(context, request.base)
    wanted = [change_id.lower() for change_id in request.change] or [
        change_id for change_id in found if change_id not in recorded
    ]
    for unknown in (change_id for change_id in wanted if change_id not in found):
        advice = f"{nearest(unknown, found)} An id changes with its change: check again with --base {request.base}."
        raise UsageError(f"No change since {request.base} has the id {unknown!r}.", advice.strip(), code="bad_change")
    by, today = _git_user(context.root), datetime.now(UTC).date().isoformat()
    for change_id in wanted:
        issue = found[change_id][0]
        change = "; ".join(issue.message.partition("\n")[0] for issue in found[change_id])
        recorded[change_id] = Acceptance(change_id, issue.subject, change, reason, by, today)
    if wanted:
        with locked(context.root / NAME):
            # Read again: another command may have accepted other changes during the comparison.
            stored = {acceptance.id: acceptance for acceptance in read_acceptances(context.root)}
            write_acceptances(context.root, (stored | {key: recorded[key] for key in wanted}).values())
    return Accepted(
        NAME, tuple(f"{change_id} {recorded[change_id].subject}: {recorded[change_id].change}" for change_id in wanted)
    )


def render(accepted: Accepted) -> str:
    if not accepted.changes:
        return "There is nothing to accept."
    return "\n".join([*accepted.changes, f"Recorded in {accepted.file}. Commit that file with the change."])


def _changes(context: Context, base: str) -> dict[str, list[Issue]]:
    """Only what --base reports now can be accepted, so nothing is accepted unseen or in advance."""
    report = compare_with_base(context, Commit(context.root, base))
    found: dict[str, list[Issue]] = {}
    for issue in sorted(report.issues, key=lambda issue: issue.code == ACCEPTED):
        if "id" in issue.evidence:
            found.setdefault(issue.evidence["id"], []).append(issue)
    return found


def _git_user(root: Path) -> str:
    with suppress(UsageError):  # no name is set
        return git_output(root, "config", "user.name").decode(errors="replace").strip()
    return ""
