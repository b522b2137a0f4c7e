"""A warm `invar mcp` against the `invar` command, on the correct contract cases."""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from bench_guard import CASES, edit_one_function
from harness import OUR_BIN, RUNS, UNSET, progress, report, run, speedup

FILES = sorted(file.name for file in CASES.glob("correct/*.py"))[:RUNS]


def command(project, *arguments):
    done = run(OUR_BIN, "invar", *arguments, "--json", cwd=project)
    return done.seconds, json.loads(done.stdout)


async def tool(client, name, **arguments):
    start = time.perf_counter()
    result = await client.call_tool(name, arguments)
    if result.is_error:
        sys.exit(f"{name} failed: {result.content[0].text}")
    return time.perf_counter() - start, result.structured_content


def verified_again(timed):
    seconds, result = timed
    if result["status"] != "passed" or all(each["cached"] for each in result["checks"] if each["kind"] == "contract"):
        sys.exit("the edited file was not verified again, or did not pass")
    return seconds


async def measure(scratch):
    # Each side has a copy, so that neither finds the other's work in the cache.
    by_command, by_server = scratch / "command", scratch / "server"
    for project in (by_command, by_server):
        (project / "lib").mkdir(parents=True)
        for name in FILES:
            shutil.copy(CASES / "correct" / name, project / "lib")
    variables = {name: value for name, value in os.environ.items() if name not in UNSET}
    server = StdioServerParameters(command=str(OUR_BIN / "invar"), args=["mcp"], cwd=by_server, env=variables)
    seconds = defaultdict(list)
    async with Client(server) as client:
        progress("an untimed guard on each side")
        await tool(client, "invar_guard")
        command(by_command, "guard")
        await tool(client, "invar_sig", target=f"lib/{FILES[0]}")
        for name in FILES:
            progress(name)
            target = f"lib/{name}"
            seconds["command sig"].append(command(by_command, "sig", target)[0])
            seconds["tool sig"] += [(await tool(client, "invar_sig", target=target))[0] for _ in range(5)]
            for project in (by_command, by_server):
                edit_one_function(project / target)
            seconds["command guard"].append(verified_again(command(by_command, "guard")))
            seconds["tool guard"].append(verified_again(await tool(client, "invar_guard")))
    return {name: statistics.median(each) * 1000 for name, each in seconds.items()}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        median = anyio.run(measure, Path(scratch))
    rows = [
        speedup("sig", median["command sig"], median["tool sig"], at_least=10, unit="ms"),
        speedup("guard after one edit", median["command guard"], median["tool guard"], at_least=1, unit="ms"),
    ]
    return report(f"A warm invar mcp against the command (median over {len(FILES)} files)", rows)


if __name__ == "__main__":
    sys.exit(main())
