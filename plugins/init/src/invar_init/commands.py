"""`invar init` and `invar dev sync`."""

import os
import sys
from pathlib import Path
from typing import Literal

from attrs import frozen

from invar_core import Context, OperationError, UsageError, parameter
from invar_init.agent_hooks import HOOK_FILES, add_agent_hooks, agents_set_up, remove_agent_hooks
from invar_init.blocks import Page
from invar_init.environment import Environment, find_environment
from invar_init.hooks import CONFIG, add_hooks
from invar_init.legacy import migrate_settings, note_leftovers
from invar_init.plan import Change, Plan
from invar_init.protocol import CURSOR_RULE, PROTOCOL, can_hold_instructions, files_with_blocks, write_instructions
from invar_init.servers import SERVER_FILES, add_server

_RULE_FILES = {"claude": "CLAUDE.md", "cursor": CURSOR_RULE, "codex": "AGENTS.md"}
_PATH_HELP = "The project's folder. The project root by default."


@frozen(kw_only=True)
class InitRequest:
    path: str | None = parameter(_PATH_HELP, default=None, positional=True, locates_project=True)
    file: str | None = parameter(
        "The file that agents read, from that folder. By default AGENTS.md and those with a block, or CLAUDE.md.",
        default=None,
    )
    preview: bool = parameter("Show the changes, and write nothing.", default=False)
    yes: bool = parameter("Migrate files of invar-tools without asking. They are backed up.", default=False)
    agent: Literal["claude", "cursor", "codex"] | None = parameter(
        "Also add this agent's hooks, rule and MCP entry.", default=None
    )
    remove_hooks: bool = parameter(
        "Only remove Invar's hooks from the agents' settings, or from those of --agent.",
        default=False,
        people_only=True,
    )


@frozen(kw_only=True)
class SyncRequest:
    path: str | None = parameter(_PATH_HELP, default=None, positional=True, locates_project=True)
    check: bool = parameter("Write nothing, and fail if a block is out of date.", default=False)


@frozen(kw_only=True)
class Setup:
    written: bool
    files: tuple[Change, ...]
    notes: tuple[str, ...]
    exit_code: int = 0


def init(request: InitRequest, context: Context) -> Setup:
    plan = _empty_plan(request.path, context)
    if request.remove_hooks:
        return _remove_hooks(plan, request)
    write_instructions(plan, _instruction_files(plan, request))
    environment = find_environment(plan)
    add_hooks(plan, environment)
    if request.agent in SERVER_FILES:
        add_server(plan, environment, str(request.agent))
    for agent in [request.agent] if request.agent else dict.fromkeys(agents_set_up(plan)):
        add_agent_hooks(plan, environment, agent)
    migrate_settings(plan)
    if plan.migrations:
        note_leftovers(plan)
    changes = plan.changes(with_diffs=request.preview)
    if any(change.action != "unchanged" and change.path.endswith((CONFIG, ".json")) for change in changes):
        plan.notes.append(_where_invar_must_be(environment))
    if not request.preview:
        if plan.migrations and not request.yes:
            _ask(plan.migrations, context)
        plan.apply()
    return Setup(written=not request.preview, files=changes, notes=tuple(plan.notes))


def sync(request: SyncRequest, context: Context) -> Setup:
    plan = _empty_plan(request.path, context)
    names = files_with_blocks(plan)
    if not names and Page(plan, PROTOCOL).block is None:
        raise OperationError(f"{plan.folder} has no managed block.", "Run `invar init`.", code="not_set_up")
    write_instructions(plan, names)
    if plan.migrations:
        raise _needs_migration(plan.migrations, "Run `invar init`.")
    changes = plan.changes(with_diffs=request.check)
    if not request.check:
        plan.apply()
    elif any(change.action != "unchanged" for change in changes):
        return Setup(written=False, files=changes, notes=("Out of date. Run `invar dev sync`.",), exit_code=1)
    return Setup(written=not request.check, files=changes, notes=tuple(plan.notes))


def render(setup: Setup) -> str:
    lines = []
    for change in setup.files:
        verb = f"{change.action}d" if setup.written else f"would {change.action}"
        backup = f" (backup: {change.backup})" if change.backup else ""
        lines.append(f"{'unchanged' if change.action == 'unchanged' else verb} {change.path}{backup}")
        lines += [change.diff, ""] if change.diff else []
    return "\n".join([*lines, *setup.notes])


def _remove_hooks(plan: Plan, request: InitRequest) -> Setup:
    for agent in [request.agent] if request.agent else HOOK_FILES:
        remove_agent_hooks(plan, agent)
    changes = plan.changes(with_diffs=request.preview)
    if not request.preview:
        plan.apply()
    return Setup(written=not request.preview, files=changes, notes=() if changes else ("There is no hook to remove.",))


def _instruction_files(plan: Plan, request: InitRequest) -> list[str]:
    names = files_with_blocks(plan)
    if request.file is not None:
        names.append(_instruction_file(plan, request.file))
    elif request.agent == "codex" or (plan.folder / "AGENTS.md").is_file():
        names += ["AGENTS.md", *(["CLAUDE.md"] if (plan.folder / "CLAUDE.md").is_file() else [])]
    elif not set(names) - {CURSOR_RULE}:
        names.append("CLAUDE.md")
    return [*names, *([_RULE_FILES[request.agent]] if request.agent else [])]


def _empty_plan(given: str | None, context: Context) -> Plan:
    folder = context.root if given is None else context.path(given)
    if not folder.is_dir():
        raise UsageError(f"{given} is not a folder.", "Give the project's folder.", code="bad_path")
    return Plan(folder, context)


def _instruction_file(plan: Plan, given: str) -> str:
    path = Path(os.path.normpath(plan.folder / given))
    if plan.folder not in path.parents or not can_hold_instructions(given):
        advice = "Give a Markdown file in the project, such as AGENTS.md."
        raise UsageError(f"{given!r} cannot hold the instructions.", advice, code="bad_path")
    return path.relative_to(plan.folder).as_posix()


def _where_invar_must_be(environment: Environment) -> str:
    if environment.manager:
        return f"Commands start with `{environment.manager} run`, so Invar must be among the project's dependencies."
    if environment.scripts:
        return f"Commands start from {environment.scripts}, so each checkout needs Invar there."
    return "The project has no lock file, nor a .venv with Invar, so commands take `invar` and `mypy` from PATH."


def _ask(migrations: list[str], context: Context) -> None:
    # A tool's standard input is the protocol stream, not a person.
    if context.confined or not (sys.stdin and sys.stdin.isatty()):
        raise _needs_migration(migrations, "See it with --preview, and accept it with --yes.")
    print(
        "This will:",
        *(f"  {migration}" for migration in migrations),
        "Go on? [y/N] ",
        sep="\n",
        end="",
        file=sys.stderr,
    )
    sys.stderr.flush()
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise OperationError("The migration was declined.", "Nothing was written.", code="declined")


def _needs_migration(migrations: list[str], advice: str) -> OperationError:
    message = f"The project needs a migration, which would {' and '.join(migrations)}."
    return OperationError(message, f"{advice} Nothing was written.", code="needs_migration")
