"""`--watch`, driven as a person would: by saving files and typing."""

import json
import signal

from watching import save, watching

FUNCTION = (
    "from invar_runtime import post\n\n\n@post(lambda result: result >= 0)\ndef f(n: int) -> int:\n    return {}\n"
)
PARTS = """
from pathlib import Path

from invar_core import Basis, Check, CheckPart, Outcome, Report, hookimpl


def counted(name):
    def run(context):
        with Path(".invar/runs").open("a") as log:
            log.write(name + " ")
        is_bad = Path(f"{name}.txt").read_text() == "bad"
        verdict = [Outcome.VIOLATED] if is_bad else [Outcome.HELD, Basis.OBSERVED]
        return Report(checks=(Check(name, "VERSION", *verdict),))

    return run


@hookimpl
def invar_check_parts():
    yield CheckPart(name="paid", summary="", run=counted("paid"), order=1, is_costly=True)
    yield CheckPart(name="left", summary="", run=counted("left"), watches=("left.txt",))
    yield CheckPart(name="right", summary="", run=counted("right"), watches=("right.txt",))
"""


def test_guard_reruns_what_a_save_affects_and_outlives_bad_settings(sandbox):
    sandbox.write({"pyproject.toml": "[tool.invar]", "a.py": FUNCTION.format("abs(n)"), "b.py": FUNCTION.format("0")})
    with watching(sandbox, "guard", "--output", "report.json") as session:
        assert session.result()["status"] == "passed"

        save(sandbox, "a.py", FUNCTION.format("int(n)"))
        contracts = [
            (each["outcome"], each["cached"]) for each in session.result()["checks"] if "::" in each["subject"]
        ]
        assert contracts == [("violated", False), ("held", True)]

        save(sandbox, "pyproject.toml", "[tool.invar")
        assert session.result()["error"]["code"] == "bad_settings"
        save(sandbox, "pyproject.toml", "[tool.invar]")
        assert session.result()["status"] == "failed"

        session.process.stdin.close()
        (sandbox.root / "a.py").unlink()
        assert session.result()["status"] == "passed"
        session.process.send_signal(signal.SIGINT)
        assert session.process.wait(60) == 130
    assert json.loads((sandbox.root / "report.json").read_text())["summary"]["files_checked"] == 1


def test_check_reruns_a_costly_part_only_on_request_and_never_passes_it_unrun(sandbox):
    settings = '[tool.invar]\nlocal_plugins = ["parts.py"]'
    texts = dict.fromkeys(("paid.txt", "left.txt", "right.txt", ".invar/runs"), "")
    sandbox.write({"pyproject.toml": settings, "parts.py": PARTS, **texts})
    with watching(sandbox, "check", "--skip", "code") as session:
        assert session.outcomes() == {"paid": "held", "left": "held", "right": "held"}

        save(sandbox, "left.txt", "bad")
        assert session.outcomes() == {"paid": "skipped", "left": "violated", "right": "held"}
        assert (sandbox.root / ".invar/runs").read_text().split() == ["paid", "left", "right", "left"]

        save(sandbox, "paid.txt", "bad")
        session.type("a")
        assert session.outcomes()["paid"] == "violated"
        save(sandbox, "left.txt", "good")
        assert session.outcomes() == {"paid": "violated", "left": "held", "right": "held"}

        save(sandbox, "parts.py", PARTS.replace("VERSION", "edited"))
        assert "edited" in {each["kind"] for each in session.result()["checks"]}
        assert (sandbox.root / ".invar/runs").read_text().count("paid") == 2
        session.type("q")
        assert session.process.wait(60) == 0


def test_a_folder_that_is_moved_in_or_out_reruns_what_watches_its_files(sandbox, tmp_path_factory):
    catalog = "data_products:\n  t: {table: t, grain: [id], variables: {id: {role: dimension}}}"
    settings = '[query]\nqueries = ["sql/**/*.sql"]'
    sandbox.write({"invar.toml": settings, "catalog.yaml": catalog, "sql/a.sql": "SELECT id FROM t"})
    outside = tmp_path_factory.mktemp("outside")
    (outside / "b.sql").write_text("SELECT absent FROM t")
    with watching(sandbox, "check", "--only", "queries") as session:
        assert session.result()["status"] == "passed"
        inside = outside.rename(sandbox.root / "sql/more")
        assert session.result()["status"] == "incomplete"
        inside.rename(outside)
        assert session.result()["status"] == "passed"


def test_a_first_agent_test_is_reported_as_not_run(sandbox):
    sandbox.write({"pyproject.toml": "[tool.invar]"})
    with watching(sandbox, "check", "--skip", "code") as session:
        assert "agents" not in session.outcomes()
        save(sandbox, "test_it.py", "from invar_agents import agent_test\n@agent_test()\ndef test_it(): assert False")
        assert session.outcomes()["agents"] == "skipped"
