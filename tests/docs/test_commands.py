import subprocess

import pytest
from jsonschema import validate

from invar_core import UsageError
from invar_dev import TemporaryProject

GUIDE = "---\nk: v\n---\n# Guide\nhello\n## Install\nrun pip\n### Linux\napt\n"
TOOLS = {
    "toc": {"depth": 6},
    "read": {"section": "install"},
    "read_many": {"sections": ["install", "linux"], "include_children": False},
    "find": {"pattern": "Inst*", "content": "pip"},
    "replace": {"section": "install", "content": "x", "keep_heading": True},
    "insert": {"anchor": "install", "content": "x", "position": "after"},
    "delete": {"section": "install"},
}


@pytest.fixture
def project():
    with TemporaryProject({"guide.md": GUIDE, "other.md": "# Install\n", "new.txt": "\ufeffnew\r\n"}) as project:
        yield project


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_has_these_parameters_and_keeps_to_its_schema(page, name):
    (tool,) = (each for each in page.kernel.get_available_tools() if each["name"] == f"invar_doc_{name}")
    assert set(tool["input_schema"]["properties"]) == {"file", *TOOLS[name]}
    validate(page.holding(GUIDE).call(name, **TOOLS[name]), tool["output_schema"])
    assert (page.text != GUIDE) == (tool["effect"] == "write")
    with pytest.raises(UsageError, match="outside the project"):
        page.call(name, file="../page.md", **TOOLS[name])


def test_toc(project):
    guide = {"title": "Guide", "slug": "guide", "level": 1, "line_start": 4, "line_end": 5, "char_count": 13}
    assert project.invar("doc", "toc", "guide.md", "-d", "1").json == {
        "file": "guide.md",
        "sections": [{**guide, "path": "guide", "children": []}],
        "frontmatter": {"line_start": 1, "line_end": 3, "content": "k: v"},
    }
    several = project.invar("doc", "toc", "guide.md", "other.md").json
    assert [each["file"] for each in several["files"]] == ["guide.md", "other.md"]
    assert "    Install  guide/install  lines 6-7\n" in project.invar("doc", "toc", "guide.md", "-f", "text").stdout
    assert project.invar("doc", "toc", "guide.md", "-d", "0").exit_code == 2


def test_read(project):
    assert project.invar("doc", "read", "guide.md", "install").stdout == "## Install\nrun pip\n### Linux\napt\n"
    alone = project.invar("doc", "read", "guide.md", "install", "--no-children", "-j")
    assert alone.json == {"path": "guide/install", "content": "## Install\nrun pip\n"}
    many = project.invar("doc", "read-many", "guide.md", "linux", "#0", "--no-children")
    assert many.stdout == "### Linux\napt\n# Guide\nhello\n"


@pytest.mark.parametrize(
    ("flags", "files"), [([], ["guide.md", "other.md"]), (["-c", "RUN pip"], ["guide.md"]), (["-l", "1"], ["other.md"])]
)
def test_find(project, flags, files):
    matches = project.invar("doc", "find", "inst*", "guide.md", "other.md", *flags).json["matches"]
    assert [match["file"] for match in matches] == files


def test_edits_report_what_they_did(project):
    replaced = project.invar("doc", "replace", "guide.md", "linux", "-c", "new.txt").json
    assert replaced == {"success": True, "old_content": "### Linux\napt\n", "new_line_count": 9}
    assert project.invar("doc", "delete", "guide.md", "install", "--no-children").json == {
        "success": True,
        "deleted_content": "## Install\nrun pip\n",
        "deleted_line_start": 6,
        "deleted_line_end": 7,
        "new_line_count": 7,
    }
    assert (project.root / "guide.md").read_text().endswith("hello\n### Linux\nnew\n")


def test_content_from_standard_input(sandbox):
    ran = sandbox.write({"a.md": "# A\n"}).invar("doc", "insert", "a.md", "a", "-c", "-", stdin="# é\n")
    assert ran.json == {"success": True, "inserted_at": 2, "new_line_count": 2}
    assert (sandbox.root / "a.md").read_bytes().decode() == "# A\n# é\n"


@pytest.mark.parametrize("text", [GUIDE, "\ufeff# Install\r\nx", "# Install\n"])
@pytest.mark.parametrize("edit", [["delete"], ["replace", "-c", "new.txt"], ["insert", "-c", "new.txt"]])
def test_a_preview_is_the_patch_of_the_edit(project, text, edit):
    path, command = project.root / "guide.md", ("doc", *edit, "guide.md", "install")
    path.write_bytes(text.encode())
    diff = project.invar(*command, "--preview").stdout
    assert path.read_bytes() == text.encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=project.root, check=True)
    patched = path.read_bytes()
    path.write_bytes(text.encode())
    project.invar(*command)
    assert path.read_bytes() == patched != text.encode()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["toc", "giude.md"], "'guide.md'"),
        (["toc", "."], "not a file"),
        (["read", "guide.md", "linus"], "'linux'"),
        (["replace", "guide.md", "linux", "-c", "some text"], "pipe the text in"),
    ],
)
def test_what_is_missing_exits_1(project, arguments, message):
    ran = project.invar("doc", *arguments)
    assert ran.exit_code == 1
    assert message in ran.stderr
