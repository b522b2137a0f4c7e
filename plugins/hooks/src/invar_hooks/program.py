"""`invar-hook AGENT`: one event on standard input, and the answer on standard output."""

import argparse
import json
import os
import sys
from pathlib import Path

from invar_hooks.agents import HOOK_FILES, Answer, Event, read_event, reply
from invar_hooks.client import Request, ask
from invar_hooks.refusals import refusal
from invar_hooks.sessions import NoCommit, Session

# Each is below the time-out that init writes, since an agent that ends a hook may tell nobody.
_SECONDS = {"start": 50, "edit": 110, "stop": 570}
_MISSED_START = "Invar did not see this session begin, so what the agent has committed until now was not compared."


def main() -> None:
    arguments = _arguments()
    event = None
    try:
        event = read_event(arguments.agent, sys.stdin.buffer.read())
        answer = _answer(event, arguments.agent, arguments.timeout)
    except Exception as error:
        cause = str(error) if isinstance(error, NoCommit | TimeoutError) else f"{type(error).__name__}: {error}"
        answer = Answer(to_person=f"Invar's hook checked nothing: {cause[:300]}. Run `invar check` yourself.")
        print(answer.to_person, file=sys.stderr)
        if event and event.agent == "cursor" and event.moment == "stop" and _was_relayed(event):
            answer = Answer()
    if output := reply(event.agent if event else arguments.agent, event.moment if event else None, answer):
        print(json.dumps(output))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="invar-hook", description="Answer a coding agent's hook event.")
    parser.add_argument("agent", choices=list(HOOK_FILES))
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="When to give a check up.")
    try:
        return parser.parse_args()
    except SystemExit as exit:
        sys.exit(1 if exit.code else 0)  # to an agent, 2 means "refused"


def _answer(event: Event, installed_for: str, seconds: float | None) -> Answer:
    root = _project(event)
    if event.is_aborted or (event.agent != installed_for and _has_hooks(root, event.agent)):
        return Answer()
    if event.moment == "tool":
        if reason := refusal(event, root):
            return Answer(to_agent=reason)
        Session.begin_if_possible(root, event.session)
        return Answer()
    files = [file.resolve() for file in event.files if file.suffix == ".py" and file.is_file()]
    touched = [file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)]
    if event.moment == "edit" and not touched:
        return Answer()
    # A session that is first heard of after an edit has only its commit to go by.
    session = Session.begin(root, event.session, is_untouched=event.moment == "start")
    request = Request(
        moment=event.moment,
        session=str(session.folder),
        files=touched,
        repeats_notices=event.agent != "cursor",
        seconds=seconds or _SECONDS[event.moment],
        environment=dict(os.environ),
    )
    answer = ask(root, request)
    if session.is_new and event.moment != "start":
        return answer._replace(to_person=f"{_MISSED_START}\n{answer.to_person}".rstrip())
    return answer


def _project(event: Event) -> Path:
    """The folder where the hook starts, unless the agent has moved to a linked worktree."""
    cwd = event.cwd.resolve()
    worktrees = (folder for folder in (cwd, *cwd.parents) if (folder / ".git").is_file())
    return next((folder for folder in worktrees if _has_hooks(folder, event.agent)), Path.cwd().resolve())


def _has_hooks(root: Path, agent: str) -> bool:
    file = root / HOOK_FILES[agent]
    return file.is_file() and b"invar-hook" in file.read_bytes()


def _was_relayed(event: Event) -> bool:
    """Cursor's message to the person starts another turn, so a failure that lasts must not be told after each."""
    try:
        with Session.begin(_project(event), event.session, is_untouched=False).editing() as state:
            was_told, state["told"] = state["told"] == "failure", "failure"
    except Exception:
        return event.is_retry
    return was_told and event.is_retry
