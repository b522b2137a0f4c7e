"""What is checked when an agent begins, after it edits, and before it stops."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from invar_core import CheckPart, Context, InvarError, Issue, Kernel, Remediation, Report, Severity, digest
from invar_hooks.agents import Answer
from invar_hooks.client import Request
from invar_hooks.failures import described, failures_of, identity, is_counterexample, listed, unchecked_of, without
from invar_hooks.records import digests
from invar_hooks.sessions import Session, State
from invar_hooks.settings import settings_of, usable_settings

# This part depends on files alone, so its state at the start can be worked out later, and only if something fails.
# The others may read a database, so they run at the start.
_CODE, _OTHER_PARTS = "code", "other parts"
_NOTICE_CHARACTERS = 600


def answer(kernel: Kernel, request: Request) -> Answer:
    session = Session(kernel.root, Path(request.session))
    if request.moment == "start":
        return _at_start(kernel, session)
    if request.moment == "edit":
        return _after_edit(kernel, session, request.files)
    return _before_stop(kernel, session, request)


def _at_start(kernel: Kernel, session: Session) -> Answer:
    if _OTHER_PARTS not in session.read()["earlier"]:
        parts = [name for name, part in _parts(kernel).items() if name != _CODE and not part.is_costly]
        failures = failures_of(_run(kernel, "check", only=parts)) if parts else []
        with session.editing() as state:
            state["earlier"][_OTHER_PARTS] = list(map(identity, failures))
    return Answer()


def _after_edit(kernel: Kernel, session: Session, files: list[str]) -> Answer:
    state = _settled(session)
    if "guard" not in kernel.operations:
        return Answer()
    report = Report.from_dict(kernel.call("guard", {"path": files, "base": state["base"]}))
    found = [issue for issue in failures_of(report) if is_counterexample(issue)]
    if not (new := without(_new(found, session, files), state["released"])):
        return Answer()
    command = f"invar guard --base {state['base'][:12]}"
    return Answer(to_agent=listed("The edit is saved, but Invar found:", list(map(described, new)), command))


def _before_stop(kernel: Kernel, session: Session, request: Request) -> Answer:
    base = _settled(session)["base"]
    costly = [name for name, part in _parts(kernel).items() if part.is_costly]
    command = " ".join(["invar check --base", base[:12], *(f"--skip {name}" for name in costly)])
    report = _run(kernel, "check", base=base, skip=costly)
    failures = failures_of(report)
    new = _new(failures, session, [])
    with session.editing() as state:
        holding = without(new, state["released"])
        if holding and state["tries"] < usable_settings(kernel).tries:
            state["tries"] += 1
            opening = "Invar's check fails. Fix this before you stop, or say why a person should accept it:"
            return Answer(to_agent=listed(opening, list(map(described, holding)), command))
        state["tries"], state["released"] = 0, list(map(identity, new))
        notice = _notice(report, new, len(failures) - len(new), command)
        if changed := [name for name, now in digests(kernel.root).items() if now != state["records"].get(name, now)]:
            notice.append(f"Changed since the agent began: {', '.join(changed)}. If that was not you, review it.")
        text = "\n".join(notice)
        was_told, state["told"] = state["told"] == digest(text), digest(text)
    return Answer() if was_told and not request.repeats_notices else Answer(to_person=text)


def _notice(report: Report, new: list[Issue], older: int, command: str) -> list[str]:
    lines = []
    if new:
        items = [f"{issue.subject}: {issue.message}" for issue in new]
        lines.append(listed(f"Invar let the agent stop, but `{command}` fails:", items, command, _NOTICE_CHARACTERS))
    if unchecked := unchecked_of(report):
        lines.append(listed("Invar left this unchecked:", unchecked, command, _NOTICE_CHARACTERS))
    if older:
        lines.append(f"Invar: failures from before the agent began: {older}. `{command}` lists them.")
    return lines


def _settled(session: Session) -> State:
    """Once the agent has worked, it is too late to learn how the other parts stood, as on a resumed session."""
    if _OTHER_PARTS not in (state := session.read())["earlier"]:
        with session.editing() as state:
            state["earlier"].setdefault(_OTHER_PARTS, [])
    return state


def _new(failures: list[Issue], session: Session, files: list[str]) -> list[Issue]:
    """Those that the same check of `files`, or of the project, did not give at the start."""
    state, scope = session.read(), "\n".join([_CODE, *files])
    failures = without(failures, state["earlier"][_OTHER_PARTS])
    was_the_commit = not any(name.endswith((".py", ".toml")) for name in state["uncommitted"])
    if all(was_the_commit and "before" in issue.evidence for issue in failures):
        return failures  # a commit does not differ from itself
    if scope not in state["earlier"]:
        earlier = _failures_at_start(session, state["base"], files)
        with session.editing() as state:
            state["earlier"][scope] = list(map(identity, earlier))
    return without(failures, state["earlier"][scope])


def _failures_at_start(session: Session, base: str, files: list[str]) -> list[Issue]:
    with session.copy_of_start() as root, chdir(root):
        kernel = Kernel(root)
        if not files:
            return failures_of(_run(kernel, "check", base=base, skip=[*(_parts(kernel).keys() - {_CODE})]))
        existing = [file for file in files if (root / file).exists()]
        return failures_of(_run(kernel, "guard", base=base, path=existing)) if existing else []


def _parts(kernel: Kernel) -> dict[str, CheckPart]:
    return Context(kernel=kernel, base=kernel.root).collect("invar_check_parts")


def _run(kernel: Kernel, command: str, **arguments: Any) -> Report:
    """Broken settings are a failure like any other, or breaking them would be a way out."""
    try:
        settings_of(kernel)
        return Report.from_dict(kernel.call(command, arguments))
    except InvarError as error:
        if error.code != "bad_settings":
            raise
        message, step = error.message.replace(f"{kernel.root}/", ""), Remediation("fix_settings", error.next_step)
        return Report(issues=(Issue(error.code, Severity.BLOCK, "settings", message, remediations=(step,)),))
