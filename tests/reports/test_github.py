import re
from urllib.parse import unquote

import pytest

from invar_core import Issue, Location, Report, Severity
from invar_reports import github
from sample_reports import HOSTILE, INCOMPLETE, PASSED, mixed, saying


def commands(report, root):
    found = []
    for line in github.render(report, root).splitlines():
        name, pairs, message = re.fullmatch(r"::(error|warning|notice) ([^:]*)::(.*)", line).groups()
        properties = {key: unquote(value) for key, _, value in (pair.partition("=") for pair in pairs.split(","))}
        found.append({"name": name, "message": unquote(message), **properties})
    return found


def test_properties_and_messages_have_their_own_escapes(root):
    issue = Issue("rule", Severity.WARN, "f", "50%: a, b\nc", Location("a,b:c%.py", 3, 2))
    line = github.render(Report(issues=(issue,), files_checked=1), root).splitlines()[1]
    assert line == "::warning file=a%2Cb%3Ac%25.py,line=3,col=2,title=Invar%3A rule::f: 50%25: a, b%0Ac"


def test_users_text_starts_no_command(root):
    assert len(commands(saying(HOSTILE), root)) == len(commands(saying("plain"), root))


@pytest.mark.parametrize("name", INCOMPLETE)
def test_an_incomplete_run_is_an_error_with_its_reason(name, root):
    verdict, reason = commands(INCOMPLETE[name], root)
    assert (verdict["name"], verdict["title"], reason["name"]) == ("error", "Invar INCOMPLETE", "error")


def test_a_pass_is_a_notice(root):
    assert [each["name"] for each in commands(PASSED, root)] == ["notice"]


def test_paths_start_at_the_repository_or_else_the_workspace(root, monkeypatch):
    project = root / "services/shop"
    project.mkdir(parents=True)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(root / "services"))
    assert commands(mixed(), project)[1]["file"] == "shop/src/stats.py"
    (root / ".git").write_text("gitdir: elsewhere")
    assert commands(mixed(), project)[1]["file"] == "services/shop/src/stats.py"
