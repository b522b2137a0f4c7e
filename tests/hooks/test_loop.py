"""The agents' documented payloads, piped to the commands that init writes."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from invar_core import Issue, Remediation, Severity
from invar_hooks.agents import HOOK_FILES
from invar_hooks.failures import described, listed
from invar_hooks.sessions import Session, State
from projects import INVAR, Sandbox

TAX = "def vat(net: int, rate: int) -> int:\n    return (net * rate + 50) // 100\n"
WRONG, RIGHT = TAX.replace(" + 50", ""), TAX.replace("net * rate", "rate * net")
TEST = "from tax import vat\n\n\ndef test_round():\n    assert vat(100, 20) == 20\n"
SETTINGS = '[guard]\nskip_verifiers = ["mypy", "crosshair"]\n'
BROKEN = 'def {0}() -> int:\n    """\n    >>> {0}()\n    1\n    """\n    return 2\n'


class Agent:
    def __init__(self, project, name, sockets):
        self.project, self.name, self.sockets = project, name, sockets
        self.variables = {"PATH": f"{INVAR.parent}{os.pathsep}{os.environ['PATH']}", "XDG_RUNTIME_DIR": str(sockets)}

    def send(self, event, flags="", **fields):
        hooks = json.loads((self.project.root / HOOK_FILES[self.name]).read_text())["hooks"]
        if self.name == "cursor":
            event = event[0].lower() + event[1:]
            command = hooks[event][0]["command"]
            common = {"conversation_id": "c", "cursor_version": "2.4.0", "workspace_roots": [str(self.project.root)]}
        else:
            command = hooks[event][0]["hooks"][0]["command"]
            common = {"session_id": "s", "transcript_path": None, "cwd": str(self.project.root)}
        done = subprocess.run(
            command.replace("invar-hook", f"invar-hook {flags}"),
            shell=True,
            input=json.dumps({"hook_event_name": event, **common, **fields}),
            cwd=self.project.root,
            env=os.environ | self.variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode != 2 and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout or "{}")

    def edit(self, name, text):
        self.project.write({name: text})
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Update File: {name}\n*** End Patch"
            return self.send("PostToolUse", tool_name="apply_patch", tool_input={"command": patch})
        return self.send("PostToolUse", tool_name="Write", tool_input={"file_path": str(self.project.root / name)})

    def addresses(self):
        return [path for path in self.sockets.glob("*/*") if path.is_socket()]


@pytest.fixture
def start(tmp_path):
    # Short, since a socket's path is. A warm process ends when its socket is gone.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:

        def started(name, files=()):
            project = Sandbox(tmp_path).write({"tax.py": TAX, "invar.toml": SETTINGS, **dict(files)})
            assert project.invar("init", "--agent", name).exit_code == 0
            project.commit()
            return Agent(project, name, Path(sockets))

        yield started


def test_a_wrong_edit_and_a_deleted_test_go_back_and_the_right_edit_passes(start):
    agent = start("claude", {"tests/test_tax.py": TEST})
    assert agent.send("SessionStart", source="startup") == {}
    (address,) = agent.addresses()
    assert address.parent.stat().st_mode & 0o077 == 0
    answer = agent.edit("tax.py", WRONG)
    assert answer["decision"] == "block" and "vat(" in answer["reason"] and "next:" in answer["reason"]
    assert agent.edit("tax.py", RIGHT) == {}

    agent.project.write({"tests/test_tax.py": ""}).commit()
    assert agent.send("SessionStart", source="compact") == {}
    answer = agent.send("Stop", stop_hook_active=False)
    assert answer["decision"] == "block" and "test_round" in answer["reason"]
    answer = agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "invar accept --all --reason x"})
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"

    agent.project.write({"tests/test_tax.py": TEST})
    assert agent.send("Stop", stop_hook_active=True) == {}
    assert agent.addresses() == [address]


def test_generated_code_is_compared_and_what_cannot_be_goes_to_the_person(start):
    files = {".gitignore": "_version.py", "shop/_version.py": "", "shop/__init__.py": "import shop._version\n"}
    rare = "def rare(n: int) -> int:\n    import subprocess\n    subprocess.run(['true'])\n    return 1\n"
    agent = start("claude", {**files, "shop/tax.py": TAX, "rare.py": rare})
    assert "vat(" in agent.edit("shop/tax.py", WRONG)["reason"]
    agent.project.write({"shop/tax.py": TAX, "rare.py": rare.replace("return 1", "return 2")})
    answer = agent.send("Stop")
    assert answer.keys() == {"systemMessage"} and "rare.py::rare" in answer["systemMessage"]


def test_older_failures_do_not_hold_the_agent_and_its_own_do_for_a_few_tries(start):
    agent = start("codex", {"old.py": BROKEN.format("old"), "invar.toml": SETTINGS + "[hooks]\ntries = 1\n"})
    agent.project.write({"tax.py": WRONG, "draft.py": BROKEN.format("draft")})
    assert agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}) == {}
    assert agent.edit("old.py", "\n# moved\n" + BROKEN.format("old")) == {}
    agent.project.write({"new.py": BROKEN.format("new")})
    reason = agent.send("Stop", stop_hook_active=False)["reason"]
    assert "new()" in reason and not any(call in reason for call in ("old()", "draft()", "vat("))
    for is_active in (True, False):
        answer = agent.send("Stop", stop_hook_active=is_active)
        assert answer.keys() == {"systemMessage"}
        assert "let the agent stop" in answer["systemMessage"] and "began: 3" in answer["systemMessage"]


def test_cursor_gets_its_own_fields_and_edited_settings_count_at_once(start):
    agent = start("cursor")
    assert agent.send("PreToolUse", tool_name="Shell", tool_input={"command": "ls"}) == {"permission": "allow"}
    assert agent.send("PreToolUse", tool_name="Shell", tool_input={"command": "rm -r .cursor"})["permission"] == "deny"
    assert "vat(" in agent.edit("tax.py", WRONG)["additional_context"]
    assert agent.send("Stop", status="aborted", loop_count=0) == {}
    agent.project.write({"tax.py": TAX, "invar.toml": "[guard"})
    assert "bad_settings" in agent.send("Stop", status="completed", loop_count=0)["followup_message"]

    agent.project.write({"invar.toml": SETTINGS + "[hooks]\nidle_seconds = 0\n", "invar-accepted.jsonl": b"\n"})
    assert "invar-accepted.jsonl" in agent.send("Stop", status="completed", loop_count=1)["followup_message"]
    assert agent.send("Stop", status="completed", loop_count=2) == {}
    deadline = time.monotonic() + 60
    while agent.addresses() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert agent.addresses() == []


def test_changed_code_and_another_environment_get_a_new_process(start, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    plugin = (
        "from invar_core import *\n"
        "def run(context): return Report(checks=(Check('x', 'x', Outcome.UNCHECKED, detail={!r}),))\n"
        "@hookimpl\ndef invar_check_parts(): yield CheckPart(name='x', summary='', run='extra:run')\n"
    )
    metadata = {"extra-1.dist-info/METADATA": "Name: extra\nVersion: 1\n"}
    Sandbox(site).write({**metadata, "extra-1.dist-info/entry_points.txt": "[invar]\nextra = extra\n"})
    agent = start("claude")
    assert "did not see this session begin" in agent.send("Stop")["systemMessage"]
    agent.variables["PYTHONPATH"] = str(site)
    for version in ("first", "second"):
        (site / "extra.py").write_text(plugin.format(version))
        assert agent.send("Stop") == {"systemMessage": f"Invar left this unchecked:\nx: {version}"}


def test_a_hook_that_cannot_check_tells_the_person_and_holds_nobody(start):
    agent = start("claude")
    answers = {"timed out": agent.send("Stop", flags="--timeout 0.01")}
    answers["checked nothing"] = agent.send("PreToolUse", tool_input=[1])
    answers["could not run"] = agent.send("PreToolUse", flags="--unknown")
    shutil.rmtree(agent.project.root / ".git")
    answers["git repository"] = agent.send("Stop")
    for cause, answer in answers.items():
        assert answer.keys() == {"systemMessage"} and cause in answer["systemMessage"], answer


def test_a_long_failure_keeps_its_call_and_next_step():
    step = Remediation("fix", "Restore it. " * 300)
    issue = Issue("code", Severity.BLOCK, "a.py::f", "x" * 5000, None, {"call": "f(1)"}, (step,))
    text = listed("Invar's check fails:", [described(issue)] * 50, "invar check")
    assert len(text) < 1500 and "f(1)" in text and "next: Restore it." in text and "49 more" in text


def test_a_stored_session_opens_and_a_newer_one_is_refused(tmp_path):
    sample = (Path(__file__).parent / "samples/session-1.json").read_text()
    (tmp_path / "session.json").write_text(sample)
    assert Session(tmp_path, tmp_path).read().keys() == State.__required_keys__
    (tmp_path / "session.json").write_text(sample.replace('session": 1', 'session": 2'))
    with pytest.raises(ValueError, match="upgrade Invar"):
        Session(tmp_path, tmp_path).read()
