"""What the server costs a model: the list of tools, and the text of a result."""

import json
import shutil

import pytest

from mcp_clients import BAD, SHOP, connect
from projects import Sandbox
from workspace import ROOT

CODE_TOOLS = {"check", "guard", "guard_status", "guard_wait", "sig", "map", "refs"}
# Fewer than real tokenizers give for this list; see docs/benchmarks.md.
CHARACTERS_PER_TOKEN = 3.7


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("code")).write(SHOP | {"src/core/sums.py": BAD})


@pytest.fixture(scope="module")
def session(project):
    with connect(project.root) as session:
        yield session


def names(tools):
    return {name.removeprefix("invar_") for name in tools}


def test_a_project_of_code_is_offered_the_tools_for_code_and_can_call_the_rest(session):
    assert names(session.tools()) == CODE_TOOLS
    assert session.call("invar_doc_toc", file="guide.md")["sections"][0]["title"] == "Guide"


def test_the_list_for_all_four_parts_is_under_2500_tokens(tmp_path):
    with connect(shutil.copytree(ROOT / "cookbook/shop", tmp_path / "shop")) as session:
        tools = session.tools()
    assert names(tools) == CODE_TOOLS | {"agent_test", "invariants", "query_validate", "query_context", "query_run"}
    sent = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools.values()]
    assert len(json.dumps(sent, separators=(",", ":"))) / CHARACTERS_PER_TOKEN < 2500


@pytest.mark.parametrize(
    ("command", "tool", "arguments"),
    [
        ("guard", "guard", {}),
        ("guard --static", "guard", {"static": True}),
        ("guard --static --verbose", "guard", {"static": True, "verbose": True}),
        ("sig src/core/sums.py", "sig", {"target": "src/core/sums.py"}),
        ("map", "map", {}),
        ("doc toc guide.md", "doc_toc", {"file": "guide.md"}),
        ("doc read guide.md tips", "doc_read", {"file": "guide.md", "section": "tips"}),
    ],
)
def test_a_result_is_hardly_longer_than_the_commands(session, project, command, tool, arguments):
    [item] = session.raw(f"invar_{tool}", **arguments).content
    printed = project.invar(*command.split()).stdout
    assert len(item.text) <= 1.3 * len(printed)
    assert item.text.strip() == printed.strip() or json.loads(item.text) == json.loads(printed)
