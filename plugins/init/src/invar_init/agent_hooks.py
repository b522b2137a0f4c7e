"""The entries that make a coding agent run `invar-hook`."""

import json
import re
import shlex
from typing import Any

from invar_init.environment import Environment, checkout_above
from invar_init.plan import Plan, refusal
from invar_init.servers import SERVER_FILES
from invar_init.splicing import Key, read_object, with_item, without_item

HOOK_FILES = {"claude": ".claude/settings.json", "cursor": ".cursor/hooks.json", "codex": ".codex/hooks.json"}
_OURS = re.compile(r"(?<![\w.-])invar-hook(?:\.exe)?(?![\w./-])")  # not a user's own invar-hook.sh
_TIMEOUTS = {"SessionStart": 60, "PreToolUse": 60, "PostToolUse": 120, "Stop": 600}
_MATCHERS = {
    "claude": {"PreToolUse": "Bash|Edit|MultiEdit|Write|NotebookEdit", "PostToolUse": "Edit|MultiEdit|Write"},
    "cursor": {"PreToolUse": "Shell|Write|Delete", "PostToolUse": "Write"},
    "codex": {"PreToolUse": "Bash|apply_patch", "PostToolUse": "apply_patch"},
}
_NOT_STARTED = "The Invar hook could not run, so nothing was checked. Is Invar installed?"


def agents_set_up(plan: Plan) -> list[str]:
    """Those for which an earlier init wrote hooks or a server."""
    marks = [(agent, name, "invar-hook") for agent, name in HOOK_FILES.items()]
    marks += [(agent, name, '"invar":') for agent, name in SERVER_FILES.items()]
    return [agent for agent, name, mark in marks if (plan.folder / name).is_file() and mark in plan.read(name)]


def add_agent_hooks(plan: Plan, environment: Environment, agent: str) -> None:
    if "hooks" not in plan.context.kernel.registry.candidates:
        plan.notes.append(f"No hooks were added for {agent}. Install invar-hooks, and run the command again.")
        return
    name, added = HOOK_FILES[agent], []
    text, hooks = read_object(plan, name, "hooks")
    if "hooks" not in json.loads(text):
        text = with_item(text, (), "hooks", {})
    if agent == "cursor" and "version" not in json.loads(text):
        text = with_item(text, (), "version", 1)
    command = _command(plan, environment, agent)
    for event, timeout in reversed(_TIMEOUTS.items()):
        matcher = {"matcher": _MATCHERS[agent][event]} if event in _MATCHERS[agent] else {}
        handler = {"command": command, "timeout": timeout}
        entry: dict[str, Any] = {**matcher, "hooks": [{"type": "command", **handler}]}
        if agent == "cursor":
            # Its default of 5 follow-ups would cut off the one that tells the person.
            entry = {**handler, **matcher, **({"loop_limit": 10} if event == "Stop" else {})}
            event = event[0].lower() + event[1:]
        if not isinstance(hooks.get(event, []), list):
            raise refusal(f'In {name}, "{event}" is not a list')
        if event not in hooks:
            text = with_item(text, ("hooks",), event, [entry])
        elif _first_of_ours(hooks[event]) is None:
            text = with_item(text, ("hooks", event), None, entry)
        else:
            continue
        added.append(f'+"{event}": {json.dumps(entry)}')
    plan.write(name, text, diff="\n".join(reversed(added)))
    if json.loads(text).get("disableAllHooks"):
        plan.notes.append(f"No hook runs until you take disableAllHooks out of {name}.")
    if added and agent == "codex":
        plan.notes.append("Codex runs new hooks only once you have trusted them: open /hooks there.")


def remove_agent_hooks(plan: Plan, agent: str) -> None:
    name = HOOK_FILES[agent]
    if not (plan.folder / name).is_file() or not _OURS.search(plan.read(name)):
        return
    text, hooks = read_object(plan, name, "hooks")
    while (path := _first_of_ours(hooks)) is not None:
        text = without_item(text, ("hooks", *path))
        hooks = json.loads(text).get("hooks", {})
    plan.write(name, text, diff="-the hooks that run invar-hook")


def _first_of_ours(node: Any) -> tuple[Key, ...] | None:
    """The path to a handler of ours, or to the largest part around it that holds nothing else."""
    if isinstance(node, dict) and "command" in node:
        return () if _OURS.search(str(node["command"])) else None
    members = list(node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ())
    members = [(key, member) for key, member in members if key != "matcher"]
    for key, member in members:
        if (path := _first_of_ours(member)) is not None:
            return (key, *path) if path or len(members) > 1 else ()
    return None


def _command(plan: Plan, environment: Environment, agent: str) -> str:
    """A launcher that fails may exit with 2, which would refuse every tool. So a failure becomes a message."""
    program = shlex.join([*environment.command("invar-hook"), agent])
    if agent == "cursor":
        message = json.dumps({"followup_message": f"Tell the user: {_NOT_STARTED}"})
        # Only the first stop of a turn has this count, so the message cannot loop.
        return f"{program} || {{ grep -q '\"loop_count\": *0' && echo '{message}'; }}"
    if agent == "claude":
        folder = '"${CLAUDE_PROJECT_DIR:-.}"'
    else:  # Codex starts a hook wherever the session is
        inside = "".join(f"/{plan.folder.relative_to(top).as_posix()}" for top in checkout_above(plan)[-1:])
        folder = '"$(git rev-parse --show-toplevel)"' + (inside and shlex.quote(inside))
    return f"cd {folder} && {program} || echo '{json.dumps({'systemMessage': _NOT_STARTED})}'"
