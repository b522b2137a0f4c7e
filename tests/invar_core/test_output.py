import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from projects import INVAR

pytestmark = pytest.mark.usefixtures("shop")
COLOUR = re.compile(r"\x1b\[(\d+;)*[349]\d(;\d+)*m")


@pytest.mark.parametrize(
    ("ending", "exit_code", "verdict"),
    [("held", 0, "PASSED"), ("violated", 1, "FAILED"), ("unchecked", 3, "INCOMPLETE")],
)
def test_the_verdict_is_the_last_line(host, ending, exit_code, verdict):
    ran = host("audit", "--ending", ending)
    assert ran.exit_code == exit_code and ran.stdout.splitlines()[-1].startswith(verdict)


def test_a_finding_shows_its_source_and_next_step_and_no_control_code(host):
    text = host("audit", "--ending", "violated").stdout
    assert '1 | """A third party' in text and "next: Count it again." in text and "\x1b" not in text


def test_formats_go_to_their_files(host, sandbox, monkeypatch):
    monkeypatch.setenv("SHOP_LOG", "log")
    ran = host("audit", "--format", "json", "--output", "out/a", "--output", "b.word")
    assert "PASSED" in ran.stdout and json.loads((sandbox.root / "out/a").read_text())["status"] == "passed"
    assert (sandbox.root / "b.word").read_text() == "passed\n"
    assert host("audit", "--format", "WORD").stdout == "passed\n"
    assert (sandbox.root / "log").read_text().split() == ["passed", "passed"]


def test_a_later_format_takes_only_a_file_whose_suffix_allows_it(host, sandbox):
    assert host("audit", "--output", "a.json", "--format", "word").stdout == "passed\n"
    assert json.loads((sandbox.root / "a.json").read_text())["status"] == "passed"
    assert "PASSED" in host("audit", "--output", "b.log", "--format", "word").stdout
    assert (sandbox.root / "b.log").read_text() == "passed\n"


@pytest.mark.parametrize(
    "arguments", [["--format", "word", "--json"], ["--output", "a.odd"], ["--output", "a.txt", "--output", "a.txt"]]
)
def test_impossible_destinations(host, arguments):
    assert host("audit", *arguments).exit_code == 2


def test_a_report_that_cannot_be_written_is_no_pass(host):
    ran = host("audit", "--output", "shop.py/report.json")
    assert ran.exit_code == 3 and "Could not write" in ran.stderr


def test_output_to_a_pipe(sandbox):
    assert "passed" in sandbox.invar("audit", "--format", "word", "--output", "/dev/stderr").stderr


def in_terminal(sandbox, *arguments, stdout=None, **variables):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    environment |= {"TERM": "xterm", **variables}
    shown = b""
    with subprocess.Popen(
        [INVAR, *arguments], cwd=sandbox.root, env=environment, stdout=stdout or theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        return shown.decode(), process.communicate()[0]


@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1"}])
def test_a_terminal_gets_progress_and_colour_unless_refused(sandbox, variables):
    shown, _ = in_terminal(sandbox, "audit", "--ending", "slow", **variables)
    assert "[counting]" in shown and "PASSED" in shown
    assert bool(COLOUR.search(shown)) == (not variables)
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l"), "the cursor is visible again"


def test_progress_stays_out_of_results_and_pipes(sandbox, host):
    shown, printed = in_terminal(sandbox, "audit", "--ending", "slow", "--json", stdout=subprocess.PIPE)
    assert "[counting]" in shown and json.loads(printed)["status"] == "passed"
    assert host("audit", "--ending", "slow").stderr == ""
