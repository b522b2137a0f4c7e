import json

import jsonschema
import pytest

from invar_core import InvarError, Kernel
from mcp_clients import BAD, GOOD, SHOP, connect
from projects import Sandbox

REFERENCE = {
    "invar_guard": {"path", "changed", "strict", "coverage", "contracts_only"},
    "invar_guard_status": {"run_id"},
    "invar_guard_wait": {"run_id", "wait_ms"},
    "invar_sig": {"target"},
    "invar_refs": {"target"},
    "invar_map": {"path", "top"},
    "invar_doc_toc": {"file", "depth"},
    "invar_doc_read": {"file", "section"},
    "invar_doc_delete": {"file", "section"},
    "invar_doc_read_many": {"file", "sections", "include_children"},
    "invar_doc_find": {"file", "pattern", "content"},
    "invar_doc_replace": {"file", "section", "content", "keep_heading"},
    "invar_doc_insert": {"file", "anchor", "content", "position"},
}
# For each tool, arguments that work in the shop, and the parameter that is a path.
CALLS = {
    "invar_check": ({}, None),
    "invar_dev_new_plugin": ({"name": "house", "directory": ".made"}, "directory"),
    "invar_doc_toc": ({"file": "guide.md", "depth": 6}, "file"),
    "invar_doc_read": ({"file": "guide.md", "section": "install"}, "file"),
    "invar_doc_read_many": ({"file": "guide.md", "sections": ["install", "#0"]}, "file"),
    "invar_doc_find": ({"file": "guide.md", "pattern": "Inst*"}, "file"),
    "invar_doc_replace": ({"file": "guide.md", "section": "install", "content": "Run it twice.\n"}, "file"),
    "invar_doc_insert": ({"file": "guide.md", "anchor": "install", "content": "## More\n"}, "file"),
    "invar_doc_delete": ({"file": "guide.md", "section": "tips"}, "file"),
    "invar_guard": ({"path": ".", "changed": False, "strict": False, "contracts_only": False}, "path"),
    "invar_init": ({"path": ".", "file": "CLAUDE.md", "preview": True}, "path"),
    "invar_map": ({"path": ".", "top": 10}, "path"),
    "invar_merge": ({"reports": "report.json"}, "reports"),
    "invar_plugins": ({}, None),
    "invar_refs": ({"target": "src/core/sums.py::double"}, "target"),
    "invar_rules": ({}, None),
    "invar_sig": ({"target": "src/core/sums.py"}, "target"),
    "invar_tools": ({}, None),
    "invar_version": ({}, None),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Sandbox(tmp_path_factory.mktemp("shop")).write(SHOP)
    return shop.write({"report.json": json.dumps(Kernel(shop.root).call("guard", {"static": True}))})


@pytest.fixture(scope="module")
def session(shop):
    with connect(shop.root, "--tools", "*") as session:
        yield session


def test_the_reference_tools_keep_their_names_and_parameters(session):
    tools = session.tools()
    assert session.client.server_info.name == "invar"
    for name, parameters in REFERENCE.items():
        assert parameters <= tools[name].input_schema["properties"].keys(), name


def test_the_tools_are_the_kernels_with_sound_schemas_and_hints(session, shop):
    tools, own = session.tools(), Kernel(shop.root).get_available_tools()
    assert tools.keys() == {each["name"] for each in own} | {"invar_guard_status", "invar_guard_wait"}
    assert "invar_mcp" not in tools
    for each in own:
        hints = tools[each["name"]].annotations
        assert (hints.read_only_hint, hints.destructive_hint) == (each["effect"] == "read", each["effect"] != "read")
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        jsonschema.Draft202012Validator.check_schema(tool.output_schema)
        assert all("default" not in tool.input_schema["properties"][key] for key in tool.input_schema["required"])


@pytest.mark.parametrize("name", CALLS)
def test_real_outputs_fit_their_schemas(session, shop, sandbox, name):
    arguments = CALLS[name][0]
    assert session.call(name, **arguments)
    kernel = Kernel(sandbox.write(SHOP | {"report.json": (shop.root / "report.json").read_bytes()}).root)
    tool = next(each for each in kernel.get_available_tools() if each["name"] == name)
    jsonschema.validate(arguments, tool["input_schema"])
    if tool["effect"] != "execute":  # those run in the server above, from a process that may fork
        jsonschema.validate(kernel.call(name, arguments), tool["output_schema"])


@pytest.mark.parametrize("name", [name for name, (_, path) in CALLS.items() if path])
def test_no_path_leaves_the_project(session, shop, tmp_path, name):
    Sandbox(tmp_path).write(SHOP | {"report.json": "{}"})
    (shop.root / ".door").unlink(missing_ok=True)
    (shop.root / ".door").symlink_to(tmp_path)
    arguments, key = CALLS[name]
    try:
        for outside in (tmp_path, f"../{tmp_path.name}", ".door"):
            refused = session.error(name, **arguments | {key: f"{outside}/{arguments[key]}"})
            assert refused["error"]["code"] == "outside_root"
    finally:
        (shop.root / ".door").unlink()
    assert (tmp_path / "guide.md").read_text() == SHOP["guide.md"]


@pytest.mark.parametrize("name", ["", "private.py"])
def test_a_scan_follows_no_link_out_of_the_project(session, shop, tmp_path, name):
    (tmp_path / "private.py").write_text("def hidden_function(): ...\n")
    link = shop.root / "src/core" / (name or "linked")
    link.symlink_to(tmp_path / name)
    try:
        assert "hidden_function" not in json.dumps(session.call("invar_map", top=0))
        checks = session.call("invar_guard", static=True)["checks"]
        assert [each["subject"] for each in checks if each["outcome"] == "unchecked"] == [f"src/core/{link.name}"]
    finally:
        link.unlink()


def test_each_edit_is_seen_and_a_failed_guard_is_a_result(session, shop):
    steps = []

    async def on_progress(done, total, message):
        steps.append(done)

    assert session.call("invar_guard", coverage=False)["status"] == "passed"
    shop.write({"src/core/sums.py": BAD})
    shop.commit()
    result = session.raw("invar_guard", on_progress=on_progress)
    shop.write({"src/core/sums.py": GOOD})
    report = result.structured_content
    assert (result.is_error, report["status"]) == (False, "failed")
    assert (report["checks"][0]["outcome"], report["issues"][0]["severity"]) == ("violated", "block")
    assert result.content[0].text.splitlines()[-1].startswith("FAILED")
    assert steps and steps == sorted(set(steps))
    assert session.call("invar_guard")["status"] == "passed"


def test_many_sections_come_whole_and_as_a_bare_list_in_the_text(session, shop):
    body = "word " * 2000
    shop.write({"long.md": "".join(f"# Part {n}\n\n{body}\n\n" for n in range(30))})
    result = session.raw("invar_doc_read_many", file="long.md", sections=[f"#{n}" for n in range(30)])
    assert [body in each["content"] for each in json.loads(result.content[0].text)] == [True] * 30
    assert "capped" not in result.structured_content


def test_edits_sent_at_once_all_land(session, shop):
    shop.write({"notes.md": "# Notes\n"})
    calls = [session.start("invar_doc_insert", file="notes.md", anchor="@1", content=f"# N{n}\n") for n in range(6)]
    assert not any(call.result(60).is_error for call in calls)
    assert (shop.root / "notes.md").read_text().count("# N") == 7


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("invar_sig", {}, "invalid_value"),
        ("invar_sig", {"target": "absent.py"}, "file_not_found"),
        ("invar_guard", {"strict": "yes"}, "invalid_value"),
        ("invar_guard", {"update_baseline": True}, "people_only"),
        ("invar_mcp", {}, "people_only"),
        ("invar_accept", {}, "people_only"),
        ("invar_absent", {}, "unknown_tool"),
        ("invar_doc_delete", {"file": "pyproject.toml", "section": "#0"}, "bad_path"),
        ("invar_guard_wait", {"run_id": "none"}, "run_not_found"),
        ("invar_guard_wait", {"run_id": "none", "wait_ms": -1}, "invalid_value"),
    ],
)
def test_errors_are_marked_and_give_a_next_step(session, name, arguments, code):
    error = session.error(name, **arguments)["error"]
    assert error["code"] == code
    assert error["next_step"]


def test_edited_settings_apply_at_the_next_call(session, shop):
    shop.write({"pyproject.toml": "[tool.invar.guard]\nmax_file_lines = 3\n"})
    assert "file_size" in [issue["code"] for issue in session.call("invar_guard", static=True)["issues"]]
    shop.write({"pyproject.toml": "[tool.invar"})
    assert session.error("invar_guard", static=True)["error_kind"] == "bad_settings"
    shop.write({"pyproject.toml": SHOP["pyproject.toml"]})
    assert session.call("invar_guard", static=True)["status"] == "passed"


def test_only_the_chosen_tools_are_offered(sandbox):
    with connect(sandbox.write(SHOP).root, "--tools", "Guard, invar_s*") as session:
        assert session.tools().keys() == {"invar_guard", "invar_guard_status", "invar_guard_wait", "invar_sig"}
        assert session.error("invar_map")["error_kind"] == session.error("map")["error_kind"] == "unknown_tool"
    ran = sandbox.invar("mcp", "--tools", "gaurd")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert "invar_guard" in ran.stderr


def test_read_only_writes_nothing_and_runs_nothing(sandbox):
    marks = "open('ran', 'w').close()\n"
    settings = "[tool.invar]\nlocal_plugins = ['own.py']\nrequired_plugins = ['own']\n"
    sandbox.write(SHOP | {"pyproject.toml": settings, "own.py": marks, "attrs.py": marks})
    before = sorted(sandbox.root.rglob("*"))
    with connect(sandbox.root, "--read-only", "--tools", "*") as session:
        tools = session.tools()
        assert {"invar_sig", "invar_map", "invar_refs"} <= tools.keys()
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        for name in (tools.keys() & CALLS.keys()) - {"invar_merge"}:
            session.call(name, **CALLS[name][0])
        assert session.error("invar_guard")["error_kind"] == "read_only"
    with pytest.raises(InvarError, match="only reading"):
        Kernel(sandbox.root, read_only=True).call("guard")
    assert sorted(sandbox.root.rglob("*")) == before
