"""The instructions for agents, put together from the plugins' parts, and the files that hold them."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from invar_core import InvarError, OperationError, ProtocolPart, resolve
from invar_init.blocks import Page
from invar_init.environment import manager_of
from invar_init.plan import Plan

PROTOCOL = "INVAR.md"
CURSOR_RULE = ".cursor/rules/invar.mdc"
_USUAL = ("CLAUDE.md", "AGENTS.md", CURSOR_RULE)
_CURSOR_HEADER = "---\ndescription: How to check work with Invar\nalwaysApply: true\n---\n"
# The protocol's block lists any other file with a block, so that a refresh finds it.
_LISTED = re.compile(r"<!-- Also in: (\S+) -->")
# Some agents read a file such as .cursorrules or .goosehints.
_PROSE = re.compile(r"(?i)\.(md|mdc|mdx|markdown|txt|\w*rules|\w*hints)$")
_OPENING = """\
# Invar protocol

Only exit code 0 is a pass: 1 is a failure, 2 a wrong command or setting, and 3 means that something was not checked.
`invar check` gives one verdict on all that the project has set up. It runs the agent tests too, if there are any."""


def can_hold_instructions(name: str) -> bool:
    return _PROSE.search(name) is not None


def files_with_blocks(plan: Plan) -> list[str]:
    """Those with legacy regions too."""
    listed = filter(can_hold_instructions, map(unquote, _LISTED.findall(Page(plan, PROTOCOL).block or "")))
    names = [*_USUAL, *(name for name in listed if (plan.folder / name).resolve().is_relative_to(plan.folder))]
    pages = [Page(plan, name) for name in names if (plan.folder / name).is_file()]
    return [page.name for page in pages if page.block is not None or page.has_legacy]


def write_instructions(plan: Plan, names: Iterable[str]) -> None:
    """A short block in each of `names`, and the whole protocol in INVAR.md."""
    parts = _parts(plan)
    protocol = (plan.folder / PROTOCOL).resolve()
    names = [name for name in dict.fromkeys(names) if (plan.folder / name).resolve() != protocol]
    for name in names:
        if name.endswith(".mdc") and not plan.read(name):
            plan.write(name, _CURSOR_HEADER)
        Page(plan, name).set_block(_summary(plan, parts))
    sections = [_OPENING, *(str(resolve(part.text)()).strip() for part in parts)]
    sections += [f"<!-- Also in: {quote(name)} -->" for name in sorted(names) if name not in _USUAL]
    page = Page(plan, PROTOCOL)
    if page.block is None and plan.read(PROTOCOL).strip():
        plan.notes.append(f"{PROTOCOL} keeps its earlier text. If invar-tools wrote that, remove it: it is outdated.")
    page.set_block("\n\n".join(sections) + "\n")


def _parts(plan: Plan) -> list[ProtocolPart]:
    parts = sorted(plan.context.collect("invar_protocol").values(), key=lambda part: (part.order, part.name))
    for plugin, reason in plan.context.kernel.registry.failures.items():
        message = f"The plugin {plugin!r} failed, so the protocol may lack its part: {reason}."
        raise InvarError(message, "Repair or uninstall it. Nothing was written.", code="plugin_failed")
    if not parts:
        raise OperationError("No installed plugin has instructions for agents.", "Install invar-python.")
    return parts


def _summary(plan: Plan, parts: list[ProtocolPart]) -> str:
    # Only committed files decide this text, so that it is the same on every machine.
    manager = manager_of(plan)
    how = f"as `{manager} run invar`" if manager else "in the project's environment"
    lines = [f"Read {PROTOCOL} before your first edit. Run `invar` {how}, or use the `invar_*` tools.", ""]
    return "\n".join(["## Invar", "", *lines, *(f"- {part.summary}" for part in parts), ""])
