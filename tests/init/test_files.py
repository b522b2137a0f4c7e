import json
import os
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_core import Kernel, UsageError
from invar_dev import TemporaryProject

CONFIG = ".pre-commit-config.yaml"
BOM = "\ufeff"
SAVED_AS = pytest.mark.parametrize(
    "saved", [str, lambda text: BOM + text.replace("\n", "\r\n"), str.rstrip], ids=["plain", "windows", "no-newline"]
)


def keeps(before, after):
    rest = iter(after)
    return all(character in rest for character in before)


def hooks_in(project):
    return [hook for repo in yaml.safe_load(project.text(CONFIG))["repos"] for hook in repo["hooks"]]


@SAVED_AS
@pytest.mark.parametrize("name", ["CLAUDE.md", "INVAR.md"])
def test_text_and_quoted_markers_stay(project, name, saved):
    text = saved("# Café\n\n<details>\n```\n<!--invar:begin-->\n```\n\nSee `<!--invar:end-->`.\n")
    project.write({name: text.encode()})
    project.init()
    after = project.text(name)
    assert after.startswith(text)
    assert after.count("<!--invar:begin-->") == 2
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in text else 0)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["# é", "\n", "\r\n", "\r", "```", "    ", "- ", "\u2028", "<!--invar:begin-->\n"])))
def test_any_page_is_kept_whole_or_refused_untouched(pieces):
    before = "".join(pieces).encode()
    with TemporaryProject({"CLAUDE.md": before}) as project:
        code = project.invar("init").exit_code
        after = (project.root / "CLAUDE.md").read_bytes()
        assert (code, after == before) in [(0, False), (2, True)]
        assert after.startswith(before)
        assert code or project.invar("dev", "sync", "--check").exit_code == 0


def test_a_symlink_stays_one(project):
    project.write({"AGENTS.md": "Mine.\n"})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    project.init("--file", "AGENTS.md", "--agent", "claude")
    assert (project.root / "CLAUDE.md").is_symlink()
    assert project.text("AGENTS.md").count("<!--invar:begin-->") == 1


def test_a_tool_does_not_write_through_a_link_that_leaves_the_project(project, tmp_path):
    (project.root / "CLAUDE.md").symlink_to(tmp_path / "shared.md")
    with pytest.raises(UsageError, match="outside"):
        Kernel(project.root).call("invar_init")
    assert not list(tmp_path.iterdir())


@SAVED_AS
@pytest.mark.parametrize(
    "text",
    [
        "# only a comment\n",
        "---\nfail_fast: true # stop\n",
        "repos: # none yet\n# later\nfail_fast: true\n",
        "repos: [] # none\n",
        "repos: null\n",
        "repos:\n-   repo: 'a'  # why\n    hooks:\n    -   id: x\n\n# bots\nci: {skip: [x]}\n",
        "repos:\n    - repo: a\n      hooks:\n        - id: x\n          entry: |\n            # text\n...\n",
        "x: &x {id: x}\nrepos:\n  -\n    repo: a\n    hooks: [*x]\n  # - repo: old\n",
        "repos: [{repo: a, hooks: [{id: x}]},]\n",
        '{"repos": []}\n',
        "repos:\r  - repo: a\r    hooks:\r      - id: x\rfail_fast: true\r",
    ],
)
def test_hooks_join_any_layout(project, text, saved):
    project.write({CONFIG: saved(text).encode()})
    project.init()
    assert keeps(saved(text).replace(" []", "").replace(" null", ""), project.text(CONFIG))
    assert [hook["id"] for hook in hooks_in(project)] == ["x"] * ("id: x" in text) + ["invar-guard", "mypy"]


def test_existing_hooks_stay_as_they_are(project):
    text = "repos:\n- repo: local\n  hooks:\n  - {id: invar-guard, entry: invar guard}\n  - {id: t, entry: mypy src}\n"
    project.write({CONFIG: text, "uv.lock": ""})
    assert "uv run invar guard" in project.init().stdout
    assert project.text(CONFIG) == text


@SAVED_AS
@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        '{"mcpServers": {}}\n',
        '{\n\t"x": {"mcpServers": 1.50},\n\t"mcpServers": {\n\t\t"é": {"env": {"KEY": "secret"}}\n\t}\n}\n',
        '{"mcpServers":{"a":{"env":{"KEY":"secret"}}}}\n',
    ],
)
def test_the_server_joins_any_layout(project, text, saved):
    project.write({".mcp.json": saved(text).encode()})
    assert "secret" not in project.invar("init", "--agent", "claude", "--preview").stdout
    project.init("--agent", "claude")
    assert keeps(saved(text), project.text(".mcp.json"))
    expected = json.loads(text)
    expected.setdefault("mcpServers", {})["invar"] = {"type": "stdio", "command": "invar", "args": ["mcp"]}
    assert json.loads(project.text(".mcp.json").removeprefix(BOM)) == expected


@pytest.mark.parametrize(
    ("files", "start", "in_cursor"),
    [
        ({"uv.lock": ""}, "uv run ", "uv run --project ${workspaceFolder} "),
        ({"pyproject.toml": "[tool.poetry]"}, "poetry run ", "poetry --directory ${workspaceFolder} run "),
        ({".venv/bin/invar": ""}, "./.venv/bin/", "${workspaceFolder}/.venv/bin/"),
    ],
)
def test_commands_run_in_the_projects_environment(project, files, start, in_cursor):
    project.write(files)
    project.init("--agent", "cursor")
    assert [hook["entry"] for hook in hooks_in(project)] == [f"{start}invar guard", f"{start}mypy"]
    server = json.loads(project.text(".cursor/mcp.json"))["mcpServers"]["invar"]
    assert " ".join([server["command"], *server["args"]]) == in_cursor + "invar mcp --root ${workspaceFolder}"
    assert yaml.safe_load(project.text(".cursor/rules/invar.mdc").split("---\n")[1])["alwaysApply"] is True


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("CLAUDE.md", "a\n<!--invar:begin-->\n", "line 2"),
        ("CLAUDE.md", "<!--invar:end-->\n<!--invar:begin-->\n", "not open"),
        ("CLAUDE.md", "<!--invar:begin-->\n<!--invar:end-->\n" * 2, "second block"),
        ("CLAUDE.md", "<!--invar:user-->\n<!--/invar:managed-->\n", "not open"),
        ("CLAUDE.md", "<!--invar:begin-->\n<!--invar:end--> mine\n", "shares its line"),
        ("CLAUDE.md", "```\ncode\n", "code fence"),
        ("INVAR.md", "é".encode("utf-16"), "UTF-8"),
        ("INVAR.md/file", "", "not a file"),
        (CONFIG, "repos: [\n", "YAML"),
        (CONFIG, "repos: 3\n", "list of `repos`"),
        (".mcp.json", "{,}", "JSON"),
        (".mcp.json", "[" * 100_000, "JSON"),
        (".mcp.json", '{"mcpServers": []}', "mcpServers"),
        ("pyproject.toml", "[x", "TOML"),
        (".invar/config.toml", "[x", "TOML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_stops_every_write(project, name, content, cause):
    project.write({name: content})
    before = project.snapshot()
    ran = project.invar("init", "--agent", "claude", "--yes")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr
    assert project.snapshot() == before


def test_a_failed_write_undoes_the_others(project):
    project.write({"CLAUDE.md": "Mine.\n", ".cursor": "a file where a folder is needed"})
    before = project.snapshot()
    assert "Could not write" in project.invar("init", "--agent", "cursor").stderr
    assert project.snapshot() == before


def test_an_operations_own_agent_flag_does_not_ask_for_json(project):
    assert "would create CLAUDE.md" in project.invar("init", "--agent=claude", "--preview").stdout
    assert project.invar("init", "--agent", "claude", "--preview", "--json").json["written"] is False
    assert not project.snapshot()
    assert project.invar("guard", "--agent", "--static").json["status"]


LEGACY = """\
Top.
<!--invar:critical-->
generated
<!--/invar:critical-->
<!--invar:managed version="5.0"-->
generated
<!--/invar:managed-->
<!--invar:project-->
Ours.
<!--/invar:project-->
<!--invar:user-->
Mine.
<!--/invar:user-->
"""
OLD_SETTINGS = "[guard]\nmax_file_lines = 300 # agreed\nstrict_pure = false\nno_such_key = 1\n"


def test_a_migration_needs_consent(sandbox):
    sandbox.write({"CLAUDE.md": LEGACY})
    ran = sandbox.invar("init", stdin="y\n")
    assert ran.exit_code == 1
    assert "--yes" in ran.stderr
    assert [path.name for path in sandbox.root.iterdir()] == ["CLAUDE.md"]


@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("", 1)])
def test_a_migration_asks_at_a_terminal(project, monkeypatch, answer, code):
    pty = pytest.importorskip("pty")
    project.write({"CLAUDE.md": LEGACY})
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        keys.write(f"{answer}\n".encode())
        assert project.invar("init").exit_code == code
    assert (project.text("CLAUDE.md") == LEGACY) is bool(code)


def test_legacy_regions_are_backed_up_and_the_users_text_stays(project):
    project.write({"CLAUDE.md": LEGACY, ".claude/skills/a.md": "skill", ".invar/backup/CLAUDE.md.1.bak": "older"})
    project.init("--yes")
    text = project.text("CLAUDE.md")
    assert text.startswith("Top.\n<!--invar:begin-->")
    assert text.endswith("<!--invar:end-->\nOurs.\nMine.\n")
    assert [project.text(f".invar/backup/CLAUDE.md.{number}.bak") for number in (1, 2)] == ["older", LEGACY]
    assert project.text(".claude/skills/a.md") == "skill"


@SAVED_AS
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("invar.toml", "# mine\n"),
        ("pyproject.toml", "[tool.a]\nx = 1 # mine\n\n[project]\nname = 'a'\n\n[tool.b]\n"),
        ("pyproject.toml", "[tool.invar.guard]\nstrict_pure = true # mine\n\n[project]\nname = 'a'\n"),
    ],
)
def test_old_settings_move_and_take_effect(project, name, text, saved):
    project.write({name: saved(text).encode(), ".invar/config.toml": saved(OLD_SETTINGS).encode()})
    ran = project.init("--yes")
    assert "no_such_key" in ran.stdout
    assert ran.stderr == ""
    assert keeps(saved(text), project.text(name))
    assert "# agreed" in project.text(name)
    assert Kernel(project.root).settings.tables["guard"] == {"max_file_lines": 300, "strict_pure": "strict" in text}
    assert project.text(".invar/backup/config.toml.1.bak") == saved(OLD_SETTINGS)


def test_old_settings_with_nested_tables_move_whole(project):
    old = "[guard.severity_overrides]\nfile_size = 'off'\n\n[[guard.rule_exclusions]]\npattern = 'a'\n"
    project.write({"pyproject.toml": "[project]\nname = 'a'\n", ".invar/config.toml": old})
    project.init("--yes")
    assert tomllib.loads(project.text("pyproject.toml"))["tool"]["invar"] == tomllib.loads(old)


def test_sync_refreshes_blocks_wherever_init_put_them(project):
    assert project.invar("dev", "sync", "--check").exit_code == 1
    project.init("--file", "docs/for agents.md")
    assert project.invar("dev", "sync", "--check").exit_code == 0
    old = (Path(__file__).parent / "samples/block-1.md").read_text()
    project.write({"docs/for agents.md": old})
    assert project.invar("dev", "sync", "--check").exit_code == 1
    assert project.text("docs/for agents.md") == old
    assert project.invar("dev", "sync").exit_code == 0
    new = project.text("docs/for agents.md")
    assert new.startswith("Before.\n") and new.endswith("\nAfter.\n") and "older" not in new
    assert not (project.root / "CLAUDE.md").exists()
    assert not (project.root / ".invar/backup").exists()


def test_an_edit_inside_a_block_is_backed_up(project):
    project.init()
    project.write({"CLAUDE.md": project.text("CLAUDE.md").replace("## Invar", "## Invar\nMine.")})
    assert "backup" in project.invar("dev", "sync").stdout
    assert "Mine." in project.text(".invar/backup/CLAUDE.md.1.bak")
    assert project.text(".invar/backup/.gitignore") == "*\n"


@pytest.mark.parametrize(("name", "exit_code"), [("Makefile", 2), ("app.js", 2), (".env", 2), (".cursorrules", 0)])
def test_only_a_file_of_prose_takes_the_instructions(project, name, exit_code):
    project.write({name: "# Mine\n"})
    assert project.invar("init", "--file", name).exit_code == exit_code
    assert (project.text(name) == "# Mine\n") == bool(exit_code)
