"""Adding and removing the agents' hooks."""

import json

import pytest

from invar_hooks.agents import HOOK_FILES

THEIRS = {"hooks": [{"type": "command", "command": "echo é"}]}
SETTINGS = {"env": {"TOKEN": "hush-hush"}, "hooks": {"Stop": [THEIRS], "Notification": [THEIRS]}}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS),
        "\ufeff" + json.dumps(SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        '{ "model" : 1.50 }\n',
        json.dumps(SETTINGS).replace("echo", "./invar-hook.sh && my-invar-hook && invar-hook/run"),
    ],
)
def test_other_settings_stay_byte_for_byte_and_removal_restores_the_file(project, text):
    file = project.root / HOOK_FILES["claude"]
    file.parent.mkdir()
    file.write_bytes(text.encode())
    assert "hush-hush" not in project.invar("init", "--agent", "claude", "--preview").stdout
    project.init("--agent", "claude")
    assert project.text(HOOK_FILES["claude"]).count("invar-hook claude") == 4
    assert json.loads(file.read_bytes())["hooks"].keys() >= {"SessionStart", "PreToolUse", "PostToolUse", "Stop"}
    project.init("--remove-hooks")
    assert file.read_bytes() == text.encode()


def test_a_project_with_only_a_server_gains_the_hooks_and_agents_md_gets_the_block(project):
    (project.root / ".cursor").mkdir()
    (project.root / ".cursor/mcp.json").write_text('{"mcpServers": {"invar": {"command": "invar"}}}')
    (project.root / "AGENTS.md").write_text("# Rules\n")
    project.init()
    assert project.text("AGENTS.md").startswith("# Rules\n\n<!--invar:begin-->")
    assert json.loads(project.text(HOOK_FILES["cursor"]))["version"] == 1
    assert not any((project.root / name).exists() for name in ("CLAUDE.md", ".claude", ".codex"))


def test_init_says_when_the_settings_switch_every_hook_off(project):
    (project.root / ".claude").mkdir()
    (project.root / HOOK_FILES["claude"]).write_text('{"disableAllHooks": true}')
    assert "No hook runs" in project.invar("init", "--agent", "claude").stdout
