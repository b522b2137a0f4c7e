"""`invar mcp` behind the official client, for tests that are not themselves asynchronous."""

import json
import os
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import jsonschema
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from projects import INVAR

GOOD = '''
from invar_runtime import post, pre


@pre(lambda n: n >= 0)
@post(lambda result: result >= 0)
def double(n: int) -> int:
    """Twice n.

    >>> double(0)
    0
    """
    return n * 2
'''
BAD = GOOD.replace("n * 2", "n *-2")
SHOP = {
    "pyproject.toml": "[tool.invar]\n",
    "src/core/sums.py": GOOD,
    "guide.md": "# Guide\n\n## Install\n\nRun it.\n\n## Tips\n\nNone.\n",
}


@dataclass
class Session:
    portal: object
    client: Client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, /, on_progress=None, **arguments):
        return self.portal.start_task_soon(
            partial(self.client.call_tool, tool, arguments, progress_callback=on_progress)
        )

    def raw(self, tool, /, **arguments):
        return self.start(tool, **arguments).result(120)

    def call(self, tool, /, **arguments):
        """The structured result, which must fit the schema if the server gives one."""
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content[0].text
        if (listed := self.tools().get(tool)) and listed.output_schema:
            jsonschema.validate(result.structured_content, listed.output_schema)
        return result.structured_content

    def error(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content[0].text
        return json.loads(result.content[0].text)


@contextmanager
def connect(root, *flags, **options):
    server = StdioServerParameters(command=str(INVAR), args=["mcp", *flags], cwd=root, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Session(portal, client)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
