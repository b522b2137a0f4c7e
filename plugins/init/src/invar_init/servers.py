"""The entry for `invar mcp` in an editor's JSON file. It is spliced into the text, so that every other byte stays."""

import json
import re
from textwrap import indent

from invar_init.additions import in_line_endings_of
from invar_init.environment import Environment
from invar_init.plan import Plan, refusal

_FILES = {"claude": ".mcp.json", "cursor": ".cursor/mcp.json"}
_SERVERS = "mcpServers"
_BETWEEN_TOKENS = re.compile(r"[\s:,]*")
_WHITESPACE = re.compile(r"\s*")


def add_server(plan: Plan, environment: Environment, agent: str) -> None:
    name = _FILES[agent]
    # Cursor does not promise to start a server in the project's folder.
    project = "${workspaceFolder}" if agent == "cursor" else None
    command, *arguments = environment.command("invar", project)
    arguments += ["mcp", "--root", project] if project else ["mcp"]
    entry = {"type": "stdio", "command": command, "args": arguments}
    text = plan.read(name) if plan.read(name).strip() else "{}\n"
    try:
        config = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise refusal(f"{name} is not valid JSON: {error}") from None
    if not isinstance(config, dict) or not isinstance(config.get(_SERVERS, {}), dict):
        raise refusal(f'{name} is not an object with an object "{_SERVERS}"')
    if _SERVERS not in config:
        text = _with_member(text, text.index("{"), _SERVERS, {"invar": entry}, depth=1)
    elif "invar" not in config[_SERVERS]:
        text = _with_member(text, _start_of_servers(text), "invar", entry, depth=2)
    elif config[_SERVERS]["invar"] != entry:
        plan.notes.append(f'{name} keeps its own "invar" server. Without it, init would write {json.dumps(entry)}.')
    plan.write(name, text, diff=f'+"invar": {json.dumps(entry)}')


def _start_of_servers(text: str) -> int:
    """Of a repeated key, the last counts."""
    decode = json.JSONDecoder().raw_decode
    index, found = _after(_BETWEEN_TOKENS, text, text.index("{") + 1), 0
    while text[index] != "}":
        key, index = decode(text, index)
        index = _after(_BETWEEN_TOKENS, text, index)
        found = index if key == _SERVERS else found
        index = _after(_BETWEEN_TOKENS, text, decode(text, index)[1])
    return found


def _with_member(text: str, brace: int, key: str, value: object, *, depth: int) -> str:
    """The member goes first in the object that opens at `brace`, where no other line needs a comma."""
    first_indent = re.search(r'\n([ \t]+)"', text)
    step = first_indent[1] if first_indent else "  "
    member = "\n" + indent(f'"{key}": {json.dumps(value, indent=step)}', step * depth)
    following = _after(_WHITESPACE, text, brace + 1)
    if text[following] != "}":
        member += ","
    elif "\n" not in text[brace:following]:
        member += "\n" + step * (depth - 1)
    return text[: brace + 1] + in_line_endings_of(text, member) + text[brace + 1 :]


def _after(pattern: re.Pattern[str], text: str, index: int) -> int:
    found = pattern.match(text, index)
    return found.end() if found else index
