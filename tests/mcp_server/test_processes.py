"""Local plugins, deferral, cancellation, and what is left when the server ends."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from mcp_clients import GOOD, SHOP, connect, eventually
from projects import INVAR, Sandbox

PLUGIN = """
import os, sys, threading, time
from pathlib import Path
from attrs import frozen
from invar_core import Basis, Check, Context, Effect, Job, Metric, Operation, Outcome, Report, UsageError, hookimpl

os.write(1, b"noise at import")
HEARD = sys.stdin.read()
sys.path.insert(0, str(Path(__file__).parent))
import words

@frozen
class Request:
    gate: str = ""

@frozen
class Said:
    text: str
    threads: int

def say(request: Request, context: Context) -> Said:
    print("noise")
    os.system("echo noise; cat")
    if request.gate == "exit":
        os._exit(9)
    return Said(words.WORD + HEARD + "!", threading.active_count())

def hold(gate):
    Path(gate + ".tmp").write_text(f"{os.getpid()} {os.getppid()}")
    Path(gate + ".tmp").rename(gate + ".pids")
    while not Path(gate).exists():
        time.sleep(0.01)

def slow(request: Request, context: Context) -> Report:
    with context.executor() as executor:
        executor.submit(Job(run=f"{__file__}:hold", payload=request.gate))
        list(executor.results())
    if request.gate == "broken":
        raise UsageError("It broke.", "Mend it.")
    check = Check("odd \\ud800", "slow", Outcome.HELD, Basis.OBSERVED)
    return Report(checks=(check,), metrics=(Metric("m", "M", float("nan")),))

@hookimpl
def invar_operations():
    yield Operation(name="say", summary="Say.", run=say, effect=Effect.READ)
    yield Operation(name="slow", summary="Wait.", run=slow, effect=Effect.EXECUTE)
"""
FILES = SHOP | {
    "pyproject.toml": "[tool.invar]\nlocal_plugins = ['tools/own.py']\n",
    "tools/own.py": PLUGIN,
    "tools/words.py": "WORD = 'one'\n",
}

needs_proc = pytest.mark.skipif(not Path("/proc/self").exists(), reason="looks at processes through /proc")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("shop")).write(FILES)


@pytest.fixture(scope="module")
def session(shop):
    with connect(shop.root, "--defer-after", "0.2") as session:
        yield session


def holders(root, gate):
    eventually((root / f"{gate}.pids").exists)
    return (root / f"{gate}.pids").read_text().split()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def descendants(pid):
    children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]
    return [each for child in children for each in (child, *descendants(child))]


def test_a_local_plugin_is_a_tool_and_is_never_stale(session, shop):
    assert session.call("invar_say") == {"text": "one!", "threads": 1}
    shop.write({"tools/words.py": "WORD = 'two'\n"})
    assert session.call("invar_say")["text"] == "two!"
    shop.write({"tools/own.py": PLUGIN.replace('"!"', '"?"').replace('name="say"', 'name="tell"')})
    assert session.call("invar_tell")["text"] == "two?"
    shop.write(FILES)
    assert shop.invar("call", "invar_say").stdout.count("one!") == 1


def test_a_tool_that_kills_its_process_is_an_error_and_the_next_call_works(session):
    assert session.error("invar_say", gate="exit")["error_kind"] == "crashed"
    assert session.call("invar_say")["text"] == "one!"


def test_a_long_check_is_deferred_while_reads_go_on(session, shop):
    deferred = session.call("invar_slow", gate="first")
    assert (deferred["status"], deferred["is_blocked"], deferred["path"]) == ("deferred", True, ".")
    run_id = deferred["run_id"]
    assert session.call("invar_sig", target="src/core/sums.py")["symbols"][0]["name"] == "double"
    assert session.call("invar_guard_status", run_id=run_id)["status"] == "running"
    assert session.call("invar_guard_wait", run_id=run_id, wait_ms=10)["status"] == "running"
    shop.write({"first": ""})
    ended = session.call("invar_guard_wait", run_id=run_id, wait_ms=50_000)
    assert (ended["status"], ended["is_blocked"], ended["report"]["status"]) == ("complete", False, "passed")
    assert ended["report"]["checks"][0]["subject"] == "odd \\ud800"
    assert session.call("invar_guard_status", run_id=run_id) == ended


def test_a_repeat_cancels_the_deferred_run_and_a_broken_run_fails(session, shop):
    first, second = (session.call("invar_slow", gate="broken")["run_id"] for _ in range(2))
    cancelled = session.error("invar_guard_status", run_id=first)
    assert (cancelled["status"], cancelled["error_kind"]) == ("cancelled", "run_cancelled")
    shop.write({"broken": ""})
    failed = session.error("invar_guard_wait", run_id=second, wait_ms=50_000)
    assert (failed["status"], failed["is_blocked"], failed["error"]["message"]) == ("failed", True, "It broke.")


@needs_proc
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_cancelling_ends_the_workers(sandbox, mode):
    with connect(sandbox.write(FILES).root, mode=mode) as session:
        call = session.start("invar_slow", gate="never")
        pids = holders(sandbox.root, "never")
        assert all(map(is_running, pids))
        call.cancel()
        eventually(lambda: not any(map(is_running, pids)))
        assert session.call("invar_slow", gate="guide.md")["status"] == "passed"


@needs_proc
@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_the_stream_holds_only_protocol_and_nothing_outlives_the_server(sandbox, ending):
    sandbox.write(FILES | {"src/core/sums.py": f"{GOOD}\n__import__('os').write(1, b'noise')\n"})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([INVAR, "--root", ".", "mcp"], cwd=sandbox.root, text=True, **pipes) as server:

        def send(method, params, **more):
            print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}), file=server.stdin)
            server.stdin.flush()

        try:
            client = {"name": "test", "version": "1"}
            send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=0)
            assert json.loads(server.stdout.readline())["id"] == 0
            send("notifications/initialized", {})
            send("tools/call", {"name": "invar_say" if ending else "invar_guard"}, id=1)
            assert json.loads(server.stdout.readline())["result"]["isError"] is False
            send("tools/call", {"name": "invar_slow", "arguments": {"gate": "never"}}, id=2)
            worker = holders(sandbox.root, "never")[0]
            family = descendants(server.pid)
            assert worker in family
            server.send_signal(ending) if ending else server.stdin.close()
            assert server.wait(30) == -(ending or 0)
            eventually(lambda: not any(map(is_running, family)))
            assert "noise" not in server.stdout.read()
        finally:
            server.kill()
