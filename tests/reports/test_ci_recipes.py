"""The workflows of docs/ci.md: linted, and the comment step run with the real `gh` against a mock of GitHub's API."""

import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from invar_core import Report, Table
from invar_reports import markdown
from sample_reports import HOSTILE

PAGE = (Path(__file__).parents[2] / "docs/ci.md").read_text()
WORKFLOWS = [block for block in re.findall(r"^```yaml\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL) if "jobs:" in block]
STEPS = yaml.safe_load(WORKFLOWS[0])["jobs"]["invar"]["steps"]
CHECK, COMMENT = (step for step in STEPS if "run" in step)
BOT, MARK = "github-actions[bot]", "<!-- invar-report -->"


def needs(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on the PATH")


class Comments(BaseHTTPRequestHandler):
    """Lists one comment on each page."""

    def do_GET(self):
        page = int(self.path.partition("?page=")[2].partition("&")[0] or 0)
        more = f'<{self.server.issues}/7/comments?page={page + 1}>; rel="next"'
        self.answer(self.server.comments[page : page + 1], more if page + 1 < len(self.server.comments) else "")

    def do_POST(self):
        assert self.path == "/repos/a/b/issues/7/comments"
        self.server.comments.append({"id": len(self.server.comments), "user": {"login": BOT}, **self.sent()})
        self.answer({})

    def do_PATCH(self):
        self.server.comments[int(self.path.removeprefix("/repos/a/b/issues/comments/"))] |= self.sent()
        self.answer({})

    def sent(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def answer(self, value, link=""):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.issues = f"http://127.0.0.1:{server.server_port}/repos/a/b/issues"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=range(len(WORKFLOWS)))
def test_actionlint_accepts_the_workflow(workflow, tmp_path):
    needs("actionlint")
    done = subprocess.run(["actionlint", "-"], input=workflow, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_comment_is_made_once_and_then_updated(github, tmp_path):
    needs("gh")
    others = [("someone", f"{MARK} quoted"), (BOT, "Coverage is 90%")]
    github.comments = [{"id": n, "user": {"login": login}, "body": body} for n, (login, body) in enumerate(others)]
    quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "DO_NOT_TRACK": "1"}
    runner = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "RUNNER_TEMP": str(tmp_path), **quiet}

    def comment():
        environment = runner | {"GH_TOKEN": "none", "ISSUES": github.issues, "PR": "7"}
        subprocess.run(["bash", "-eo", "pipefail", "-c", COMMENT["run"]], env=environment, check=True, timeout=120)
        *before, ours = github.comments
        assert [earlier["body"] for earlier in before] == [body for _, body in others]
        return ours["body"]

    assert "did not finish" in comment()
    rows = (("vat", "vat('$(touch ran) {owner}')", HOSTILE * 50, "9"),) * 5000
    table = Table("Changed behaviour", ("function", "call", "before", "after"), rows)
    report = markdown.render(Report(tables=(table,), files_checked=1), tmp_path)
    (tmp_path / "invar.md").write_text(report)
    body = comment()
    assert body == f"{MARK}\n\n{report}"
    assert "`vat('$(touch ran) {owner}')`" in body and len(body) < 65_536
    assert not (tmp_path / "ran").exists()


def test_the_check_alone_decides_the_job_and_forks_do_not_comment():
    assert "continue-on-error" not in CHECK and "|" not in CHECK["run"]
    assert COMMENT["continue-on-error"]
    assert "!cancelled() && github.event.pull_request.head.repo.full_name == github.repository" in COMMENT["if"]
