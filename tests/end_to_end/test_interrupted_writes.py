"""Each command that writes is killed at each of its changes to the disk, and each of those changes is made to fail."""

import json
import re
import shutil
import urllib.request
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from every_format import SOURCE, project_with_every_format
from invar_agents.conformance import ScriptedModel
from invar_core import Effect, Kernel
from mishaps import DIES, FAILS, attempt
from projects import Sandbox
from replaying import Deck

CACHE = ".invar/cache"
DRAFT = re.compile(r"(?:^|/)\.invar-")
# Ids, times and durations differ from run to run.
VARYING = re.compile(rb"\b[0-9a-f]{12}\b|\d[\d.e-]*")
AGENT = {
    "test_agent.py": """
        from invar_agents import AgentResult, agent_test, expect

        @agent_test(runs=1, agent_factory=object)
        def test_greets(agent):
            return expect(AgentResult(input="Hi", final_output="Hello")).final_output_contains("Hello").verify()
    """,
    "invar.toml": "[agents]\nbaseline_runs = 2\n\n[agents-sql]\nenabled = false\n",
    "pyproject.toml": "",
    "invarium.json": "{}",
}
TWO_SCRIPTS = {f"{name}.py": f"def {name}():\n    unused = 1\n    return 2\n\n\nprint({name}())\n" for name in "ab"}
AGENT_REPORTS = tuple(f".invar/reports/latest.{suffix}" for suffix in ("json", "html", "md"))
BLOCKS = ("CLAUDE.md", "INVAR.md")


def with_old_blocks(project):
    project.invar("init")
    project.write({name: Path(__file__).parents[1].joinpath("init/samples/block-1.md").read_bytes() for name in BLOCKS})


def with_a_weakened_contract(project):
    Sandbox(project.root).commit()
    project.write({"core/sizes.py": SOURCE.replace("@post(lambda result: result >= 0)\n", "")})


class Write(NamedTuple):
    """`within` limits the mishaps to one folder. A command that `appends` stores more each time that it runs.

    It withdraws the earlier `reports` first, so that a mishap leaves no pass in them.
    """

    operation: str
    arguments: str = ""
    files: dict = {}  # noqa: RUF012
    prepare: object = None
    within: str = ""
    appends: bool = False
    reports: tuple = ()


WRITES = [
    Write("init", "--yes --agent claude", {".invar/config.toml": "[guard]\nmax_function_lines = 9\n"}),
    Write("dev sync", prepare=with_old_blocks),
    Write("dev new-plugin", "house-style"),
    Write("doc replace", "guide.md install --content refunds.sql"),
    Write("doc insert", "guide.md install --content refunds.sql"),
    Write("doc delete", "guide.md install"),
    Write("guard", "--static --all --update-baseline"),
    Write(
        "guard", "--static --fix a.py b.py", TWO_SCRIPTS | {"pyproject.toml": "[tool.invar.guard]\nstyle_paths = ['.']"}
    ),
    Write("merge", "report.json --output guide.md --output new/report.json", reports=("guide.md", "new/report.json")),
    Write("accept", "--all --reason Intended", prepare=with_a_weakened_contract),
    Write("agent test", files=AGENT, appends=True, reports=AGENT_REPORTS),
    Write("agent bless", files=AGENT, within=".invar/baselines", appends=True, reports=AGENT_REPORTS),
    Write("agent report", "--html page.html"),
    Write("agent baseline import", "other.json", {"other.json": '{"reports": []}'}),
    Write("agent baseline export", "--output copy.json"),
    Write("agent baseline delete", "latest --yes"),
    Write("agent contract init", "--force"),
    Write("agent generate scenarios", "--stub test_scenarios.py"),
    Write("agent generate test", "log.jsonl:1 --forbid pay"),
    Write("agent config init", "--output new.json"),
    Write("query ack", "other.sql --code PROVISIONAL --by finance", {"other.sql": "SELECT id FROM refunds"}),
    Write("query catalog init", "--database sqlite:///shop.db --catalog new.yaml"),
    Write("dbt import", "compiled.json --file new.yaml"),
    Write("query catalog import", "manifest.json --catalog new.yaml"),
]


def files_in(root):
    paths = (path for path in root.rglob("*") if path.is_file() and not {".git", "__pycache__"} & set(path.parts))
    return {path.relative_to(root).as_posix(): VARYING.sub(b"0", path.read_bytes()) for path in paths}


def stored(root):
    return {name: data for name, data in files_in(root).items() if not (name.startswith(CACHE) or DRAFT.search(name))}


def is_withdrawn(report):
    return not report or re.search(b"has not finished|Could not write", report)


def mishaps_of(project, arguments, watches, saved):
    """The command's undisturbed result. Then it is run from the same start, for each mishap at each step."""
    shutil.copytree(project.root, saved)
    whole = attempt(project, arguments, watches)
    assert whole.steps, whole.ran
    yield whole.ran
    for at, step in enumerate(whole.steps):
        for mishap in (DIES, FAILS):
            shutil.rmtree(project.root)
            shutil.copytree(saved, project.root)
            yield mishap, step, attempt(project, arguments, watches, mishap, at).ran


def test_every_operation_that_writes_is_in_the_table(tmp_path):
    operations = Kernel(tmp_path).registry.collect("invar_operations")
    writing = {name for name, each in operations.items() if each.effect == Effect.WRITE}
    assert writing <= {each.operation for each in WRITES} <= set(operations)


@pytest.mark.parametrize("write", WRITES, ids=lambda each: f"{each.operation} {each.arguments}".strip())
def test_what_was_stored_stays_whole(write, tmp_path):
    def watches(path):
        return path.startswith(write.within) and not path.startswith((CACHE, ".git/"))

    arguments = f"{write.operation} {write.arguments}".split()
    with project_with_every_format() as project:
        project.write(write.files)
        if write.prepare:
            write.prepare(project)
        before = stored(project.root)
        runs = mishaps_of(project, arguments, watches, tmp_path / "saved")
        whole, after, resumed = next(runs), stored(project.root), []
        assert after != before, whole
        for mishap, step, ran in runs:
            now, story = stored(project.root), f"It {mishap} at {step}: {ran}"
            for name in {*before, *now}:
                if name in write.reports and is_withdrawn(now.get(name)):
                    continue
                assert now.get(name) in (before.get(name), after.get(name)), f"{name} is damaged. {story}"
            assert (ran is None) == (mishap == DIES), story
            if ran and (now != after or ran.exit_code != whole.exit_code):
                told = ran.stdout + ran.stderr
                assert ran.exit_code != 0, story
                assert re.search("File too large|No space left", told), story
                assert now == before or not re.search("Nothing was (changed|written)", told), story
            # With nothing left to do, a command may refuse to run again.
            if now != after and (state := (now, mishap)) not in resumed:
                resumed.append(state)
                again = project.invar(*arguments)
                assert again.exit_code == whole.exit_code, f"{again}. {story}"
                assert write.appends or after.items() <= stored(project.root).items(), story


def test_a_cache_that_was_not_written_changes_no_verdict(tmp_path):
    arguments = ["guard", "--static", "--all"]
    with project_with_every_format() as project:
        runs = mishaps_of(project, arguments, lambda path: path.startswith(CACHE), tmp_path / "saved")
        whole = next(runs)
        for mishap, step, ran in runs:
            assert (ran is None) == (mishap == DIES), step
            if ran:
                assert (ran.exit_code, "The cache cannot be written" in ran.stderr) == (whole.exit_code, True), step
            again = project.invar(*arguments)
            assert (again.exit_code, again.stderr) == (whole.exit_code, ""), step
            assert VARYING.sub(b"", again.stdout.encode()) == VARYING.sub(b"", whole.stdout.encode()), step


def test_a_recording_stays_whole(tmp_path):
    """A worker writes it, where no mishap reaches. So the run is made in this process."""
    (root := tmp_path / "project").mkdir()
    deck = Deck(root)

    def record(prompt):
        with ScriptedModel("Done") as model:
            body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]}).encode()
            return deck.record(lambda: urllib.request.urlopen(f"{model.url}/chat/completions", body).read().decode())

    record("Old")
    before, project = stored(root), SimpleNamespace(root=root, invar=record)
    runs = mishaps_of(project, ["New"], lambda path: path.startswith(".invar/replays"), tmp_path / "saved")
    whole, after = next(runs), stored(root)
    assert (whole.outcome, after != before) == ("passed", True)
    for mishap, step, run in runs:
        assert stored(root) in (before, after), (mishap, step)
        assert mishap == DIES or run.outcome == ("passed" if stored(root) == after else "unchecked"), step
