"""The entry for `invar mcp` in an editor's JSON file."""

import json

from invar_init.environment import Environment
from invar_init.plan import Plan
from invar_init.splicing import read_object, with_item

SERVER_FILES = {"claude": ".mcp.json", "cursor": ".cursor/mcp.json"}
_SERVERS = "mcpServers"


def add_server(plan: Plan, environment: Environment, agent: str) -> None:
    name = SERVER_FILES[agent]
    # Cursor does not promise to start a server in the project's folder.
    project = "${workspaceFolder}" if agent == "cursor" else None
    command, *arguments = environment.command("invar", project)
    arguments += ["mcp", "--root", project] if project else ["mcp"]
    entry = {"type": "stdio", "command": command, "args": arguments}
    text, servers = read_object(plan, name, _SERVERS)
    if _SERVERS not in json.loads(text):
        text = with_item(text, (), _SERVERS, {"invar": entry})
    elif "invar" not in servers:
        text = with_item(text, (_SERVERS,), "invar", entry)
    elif servers["invar"] != entry:
        plan.notes.append(f'{name} keeps its own "invar" server. Without it, init would write {json.dumps(entry)}.')
    plan.write(name, text, diff=f'+"invar": {json.dumps(entry)}')
