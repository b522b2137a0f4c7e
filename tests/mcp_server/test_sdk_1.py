"""The client of the SDK's first major version, in an environment of its own."""

import json
import sys

from installs import UV, run
from mcp_clients import BAD, SHOP
from projects import INVAR

CLIENT = """
import asyncio, json, sys
from importlib.metadata import version
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp", "--defer-after", "0"])
    seen = {"version": version("mcp"), "progress": []}

    async def on_progress(done, total, message):
        seen["progress"].append(done)

    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        seen["name"] = (await session.initialize()).serverInfo.name
        seen["hints"] = {tool.name: tool.annotations.readOnlyHint for tool in (await session.list_tools()).tools}
        seen["sig"] = (await session.call_tool("invar_sig", {"target": "src/core/sums.py"})).structuredContent
        seen["refused"] = (await session.call_tool("invar_sig", {"target": "../other.py"})).isError
        many = await session.call_tool("invar_doc_read_many", {"file": "guide.md", "sections": ["tips"]})
        seen["many"] = json.loads(many.content[0].text)
        state = seen["deferred"] = (await session.call_tool("invar_guard", {})).structuredContent
        while state["status"] in ("deferred", "running"):
            waited = await session.call_tool("invar_guard_wait", {"run_id": state["run_id"]}, None, on_progress)
            state = seen["ended"] = waited.structuredContent
            seen["text"] = waited.content[0].text
    print(json.dumps(seen))

asyncio.run(main())
"""


def test_the_older_client_lists_calls_and_waits(sandbox, tmp_path_factory):
    venv = tmp_path_factory.mktemp("sdk-1")
    run(UV, "venv", "--python", sys.executable, venv, cwd=venv.parent)
    run(UV, "pip", "install", "--python", venv, "mcp>=1.12,<2", cwd=venv)
    sandbox.write(SHOP | {"src/core/sums.py": BAD})
    seen = json.loads(run(venv / "bin/python", "-c", CLIENT, INVAR, cwd=sandbox.root).stdout)
    assert (seen["version"][:2], seen["name"], seen["refused"]) == ("1.", "invar", True)
    assert (seen["hints"]["invar_sig"], seen["hints"]["invar_guard"]) == (True, False)
    assert seen["sig"]["symbols"][0]["name"] == "double"
    assert seen["many"][0]["path"] == "guide/tips"
    assert (seen["deferred"]["status"], seen["ended"]["report"]["status"]) == ("deferred", "failed")
    assert seen["progress"] and seen["text"].splitlines()[-1].startswith("FAILED")
