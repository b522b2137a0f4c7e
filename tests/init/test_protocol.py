"""The examples and commands that agents are given, and the hooks, run for real."""

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from requirements import require

SCRIPTS = Path(sys.executable).parent
PRICES = "shop/core/prices.py"
DATA_AND_AGENT = {
    "invar.toml": '[invariants]\ndatabase = "sqlite:///shop.db"\n',
    "invariants.yaml": "invariants:\n  - {name: positive, sql: SELECT id FROM bills WHERE cents < 0}\n",
    "tests/test_agent.py": """
        from invar_agents import AgentResult, agent_test

        @agent_test()
        def test_greets():
            result = AgentResult("Hello", "Hello")
            assert result.final_output
            return result
    """,
}


def examples(protocol):
    found = re.findall(r"```python\n# (\S+)\n(.*?)```", protocol, re.DOTALL)
    assert len(found) == protocol.count("```python") > 0
    [settings] = re.findall(r"```toml\n(\[tool.invar.guard].*?)```", protocol, re.DOTALL)
    return {**dict(found), "invar.toml": settings.replace("tool.invar.", "")}


@pytest.fixture
def shop(sandbox):
    assert sandbox.invar("init").exit_code == 0
    return sandbox.write(examples((sandbox.root / "INVAR.md").read_text()))


def test_the_examples_pass_the_guard_and_break_as_told(shop):
    ran = shop.invar("guard", "--json")
    assert ran.exit_code == 0, ran.stdout
    assert {issue["code"] for issue in ran.json["issues"]} <= {"dead_export"}
    shop.write({PRICES: (shop.root / PRICES).read_text().replace("people > 0", "people >= 0")})
    [issue] = shop.invar("guard", "--json").issues("undeclared_exception")
    assert f"`undeclared_exception` for `{issue['evidence']['call']}`" in (shop.root / "INVAR.md").read_text()


def test_a_contract_is_checked_before_its_body(shop):
    shop.write({PRICES: (shop.root / PRICES).read_text().replace("return cents // people", "...")})
    assert shop.invar("guard", "-c").exit_code == 0


def test_every_command_runs(shop):
    shop.write({"README.md": "# Shop\n\n## Install\n\nOld.\n", "new.md": "New.\n"})
    shop.write(DATA_AND_AGENT).commit()
    with closing(sqlite3.connect(shop.root / "shop.db")) as connection:
        connection.execute("CREATE TABLE bills (id INTEGER PRIMARY KEY, cents INTEGER)")
    protocol = (shop.root / "INVAR.md").read_text()
    commands = set(re.findall(r"(?:^|`)invar ([^`\n]+)", protocol, re.MULTILINE))
    assert len(commands) >= 9
    for command in sorted(commands):
        ran = shop.invar(*shlex.split(command, comments=True))
        assert ran.exit_code == 0, (command, ran)
    for command in re.findall(r"`invar ([^`]+)`", (shop.root / "CLAUDE.md").read_text()):
        assert any(each.startswith(command) for each in commands)


def test_a_plugin_adds_its_part_and_a_broken_one_stops_the_sync(project):
    project.init()
    plugin = """
        from invar_core import ProtocolPart, hookimpl

        @hookimpl
        def invar_protocol():
            yield ProtocolPart(name="house", summary="Money is cents.", text=lambda: "## House")
    """
    project.write({"house.py": plugin, "invar.toml": 'local_plugins = ["house.py"]'})
    assert [project.invar("dev", "sync", *flags).exit_code for flags in (["--check"], [], ["--check"])] == [1, 0, 0]
    project.write({"house.py": "1 / 0"})
    assert project.invar("dev", "sync").exit_code == 3
    assert "- Money is cents.\n" in project.text("CLAUDE.md")
    assert "## House\n" in project.text("INVAR.md")


@pytest.mark.parametrize("manager", ["venv", "uv"])
def test_real_pre_commit_runs_the_hooks(sandbox, tmp_path_factory, manager):
    require((SCRIPTS / "pre-commit").exists(), "pre-commit is not installed")
    tools = tmp_path_factory.mktemp("tools")
    variables = {"PATH": f"{tools}{os.pathsep}{os.defpath}", "PRE_COMMIT_HOME": str(tools / "cache")}
    (tools / "git").symlink_to(shutil.which("git"))
    if manager == "uv":
        (tools / "uv").symlink_to(require(shutil.which("uv", path=SCRIPTS), "uv is not installed"))
        sandbox.write({"pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n[tool.uv]\n"})
        variables |= {"UV_PROJECT_ENVIRONMENT": sys.prefix, "UV_NO_SYNC": "1", "UV_OFFLINE": "1"}
    else:
        (sandbox.root / ".venv/bin").mkdir(parents=True)
        for program in ("invar", "mypy"):
            (sandbox.root / ".venv/bin" / program).symlink_to(SCRIPTS / program)
    assert sandbox.invar("init").exit_code == 0
    files = examples((sandbox.root / "INVAR.md").read_text())
    # All of this passes the guard, and fails plain mypy.
    files[PRICES] = files[PRICES].replace("lambda result, cents, people", "lambda result")
    files |= {"shop/shell/prices.py": "import yaml\n", "tests/test_shop.py": "x: int = ''\n", ".gitignore": ".venv\n"}

    def verdicts():
        sandbox.write(files).commit()
        command = [SCRIPTS / "pre-commit", "run", "--all-files", "--hook-stage", "manual"]
        done = subprocess.run(command, cwd=sandbox.root, env=os.environ | variables, capture_output=True, text=True)
        return re.findall(r"\.\.\.(Passed|Failed)", done.stdout), done.stdout + done.stderr

    found, said = verdicts()
    assert found == ["Passed", "Passed"], said
    files[PRICES] = files[PRICES].replace("cents // people", "cents / people")
    found, said = verdicts()
    assert found == ["Failed", "Failed"], said
    assert "return-value" in said
