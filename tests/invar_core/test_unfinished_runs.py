import errno
import json
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path

import pytest

from invar_core import as_invar_error, locked, printable, write_atomically
from projects import INVAR

pytestmark = pytest.mark.usefixtures("shop")


def status_in(file):
    return json.loads(file.read_text())["status"]


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["--ending", "crash"], "", "till"),
        (["--no-such-flag"], "", "--no-such-flag"),
        (["--format", "jsno"], "", "jsno"),
        ([], "required_plugins = ['absent']", "absent"),
    ],
)
def test_an_error_leaves_no_earlier_pass(host, sandbox, shop, arguments, settings, cause):
    assert host("audit", "--output", "run.json").exit_code == 0
    shop(settings)
    assert host("audit", *arguments, "--output=run.json").exit_code in (2, 3)
    assert status_in(sandbox.root / "run.json") == "incomplete" and cause in (sandbox.root / "run.json").read_text()


def test_a_killed_run_leaves_no_earlier_pass(host, sandbox):
    host("audit", "--output", "run.json")
    with subprocess.Popen([INVAR, "audit", "--ending", "slow", "--output", "run.json"]) as process:
        while status_in(sandbox.root / "run.json") == "passed" and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert status_in(sandbox.root / "run.json") == "incomplete"


def test_an_error_spares_an_input_and_a_file_of_no_known_format(host, sandbox):
    host("audit", "--output", "run.json")
    sandbox.write({"notes.rst": "mine"})
    assert host("merge", "./run.json", "absent.json", "--output", "run.json").exit_code == 2
    assert host("audit", "--output", "notes.rst").exit_code == 2
    assert (status_in(sandbox.root / "run.json"), (sandbox.root / "notes.rst").read_text()) == ("passed", "mine")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_full_stdout_is_named(sandbox, flags):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [INVAR, "audit", *flags], cwd=sandbox.root, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 3 and "standard output: No space left" in done.stderr and "crashed" not in done.stderr


def test_a_full_disk_is_no_crash():
    error = as_invar_error(OSError(errno.ENOSPC, "No space left on device", "copy.db"))
    assert (error.code, error.message) == ("system_error", "No space left on device: copy.db.")


@pytest.mark.parametrize(
    "text", ["a\n::error::x", "\u00a0\t ::stop-commands::x", "a ##[error]x", "##vso[task.x]", ":::x"]
)
def test_no_text_is_a_command_to_a_ci_runner(text):
    assert not any(line.lstrip().startswith("::") or "##" in line for line in printable(text).splitlines())


def count_up(file):
    for _ in range(30):
        with locked(file):
            write_atomically(file, str(int(file.read_text()) + 1))


def test_edits_from_several_processes_all_arrive(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (file := tmp_path / "count").write_text("0")
    (link := tmp_path / "elsewhere/link").symlink_to(file)
    workers = [get_context("fork").Process(target=count_up, args=(path,)) for path in (file, file, link)]
    for step in ("start", "join"):
        for worker in workers:
            getattr(worker, step)()
    assert file.read_text() == "90"
