import pytest

from invar_reports.sources import Sources


@pytest.mark.parametrize(
    "content",
    [
        "#\nx = 'é'".encode(),
        "\ufeff#\r\nx = 'é'\r\n".encode(),
        "#\f\rx = 'é'\r".encode(),
        b"# coding: latin-1\nx = '\xe9'",
    ],
)
def test_lines_count_as_python_counts_them(content, sandbox):
    assert Sources(sandbox.write({"a.py": content}).root).line("a.py", 2) == "x = 'é'"


def test_only_readable_visible_files_inside_the_project_are_shown(sandbox):
    root = sandbox.write({"out.py": "x", "app/.env": "x", "app/in.py": "x", "app/binary": b"\xff\xfe"}).root
    (root / "app/link.py").symlink_to(root / "out.py")
    (root / "app/loop.py").symlink_to(root / "app/loop.py")
    refused = [
        "../out.py",
        str(root / "out.py"),
        "link.py",
        "loop.py",
        ".env",
        "binary",
        ".",
        "gone.py",
        "\0",
        "x" * 999,
    ]
    assert [file for file in [*refused, "in.py"] if Sources(root / "app").around(file, 1)] == ["in.py"]


@pytest.mark.parametrize(
    "line",
    [
        'url = "postgresql://app:hunter2@db/shop"',
        "API_KEY: str = 'hunter2'",
        '{"token": "hunter2"}',
        "password=hunter2",
    ],
)
def test_credentials_are_masked(line, sandbox):
    shown = Sources(sandbox.write({"a.py": line}).root).line("a.py", 1)
    assert "***" in shown
    assert "hunter2" not in shown
