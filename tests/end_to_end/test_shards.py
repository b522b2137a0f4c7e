"""Shards of `guard` and `check`, their merge, and a cache that moves between checkouts."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from projects import Sandbox

SAMPLES = Path(__file__).with_name("samples")
FUNCTION = '''
@post(lambda result: result >= 0)
def {name}(number: int) -> int:
    """
    >>> {name}(1)
    1
    """
    return {body}
'''
FILES = {
    "pyproject.toml": "[tool.invar.guard]\ncore_paths = ['core']\nmax_examples = 10\nmax_paths = 5\n"
    "[tool.invar.unknown]\n",
    "core/sizes.py": "from invar_runtime import post\n\n"
    + "\n".join(FUNCTION.format(name=f"size_{each}", body="abs(number)") for each in "abc"),
    "core/signs.py": "from invar_runtime import post\n\n" + FUNCTION.format(name="same", body="number"),
    "core/bare.py": "def bare(text: str) -> int:\n    return text\n",
    "invariants.yaml": "invariants:\n  - name: no debt\n    sql: SELECT * FROM accounts WHERE balance < 0\n",
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One whole run, and three shards that ran one after another in a second checkout."""
    whole, divided = (Sandbox(tmp_path_factory.mktemp(name)).write(FILES) for name in ("whole", "divided"))
    for project in (whole, divided):
        with closing(sqlite3.connect(project.root / "app.db")) as database:
            database.executescript("CREATE TABLE accounts (balance); INSERT INTO accounts VALUES (-5)")
    for index in (1, 2, 3):
        check(divided, "--shard", f"{index}/3", "--output", f"{index}.json")
    return whole, check(whole), divided


def check(project, *arguments):
    return project.invar("check", "--json", *arguments, DATABASE_URL="sqlite:///app.db")


def without_times(report):
    return {**report, "checks": [{**each, "seconds": 0, "cached": False} for each in report["checks"]]}


def shard_in(project, file):
    return json.loads((project.root / file).read_text())


def test_merged_shards_are_the_report_of_one_run_even_without_the_project(ran, sandbox):
    _, one_run, divided = ran
    for file in divided.root.glob("?.json"):
        shutil.copy(file, sandbox.root)
    merged = sandbox.invar("merge", "3.json", "1.json", "2.json", "--json")

    assert {"postcondition_violated", "type_error", "invariant_violated", "settings_ignored"} <= {
        issue["code"] for issue in one_run.json["issues"]
    }
    assert without_times(merged.json) == without_times(one_run.json)
    assert merged.exit_code == one_run.exit_code == 1
    shares = [shard_in(divided, f"{index}.json")["checks"] for index in (1, 2, 3)]
    assert all(any(each["kind"] in ("contract", "doctest") for each in share) for share in shares[1:])
    assert sum(map(len, shares)) == len(one_run.json["checks"]) + 3


def test_a_missing_shard_fails_the_merge(ran, sandbox):
    files = [str(ran[2].root / f"{index}.json") for index in (1, 2, 3)]
    for index in (1, 2, 3):
        merged = sandbox.invar("merge", *files[: index - 1], *files[index:], "--json")
        assert merged.exit_code == 1
        assert [each["subject"] for each in merged.issues("shard_missing")] == [f"shard {index}/3"]
    twice = sandbox.invar("merge", *files, files[0])
    assert twice.exit_code == 2
    assert "are both shard 1/3" in twice.stderr


def test_recorded_times_change_the_shares_and_mixed_shares_are_noticed(ran, sandbox):
    whole, _, divided = ran
    shutil.copytree(whole.root, sandbox.root, dirs_exist_ok=True)
    first = shard_in(divided, "1.json")
    piece = first["shard"]["pieces"][0]
    slow = "contracts core/sizes.py::size_a"
    for index in (1, 2, 3):
        report = shard_in(divided, f"{index}.json")
        seconds = report["shard"]["pieces"][0]["seconds"]
        seconds.update({unit: 1000 if unit == slow else 1 for unit in seconds})
        (sandbox.root / f"old-{index}.json").write_text(json.dumps(report))
    sandbox.invar("merge", "old-1.json", "old-2.json", "old-3.json")

    second = check(sandbox, "--shard", "2/3", "--output", "2.json").json["shard"]["pieces"][0]
    assert (list(second["seconds"]), second["plan"]) == ([slow], piece["plan"])
    assert sandbox.invar("merge", "old-1.json", "2.json", "old-3.json", "--json").issues("shards_differ")

    sandbox.write({"core/bare.py": ""})
    check(sandbox, "--shard", "2/3", "--output", "2.json")
    (issue,) = sandbox.invar("merge", "old-1.json", "2.json", "old-3.json", "--json").issues("shards_differ")
    assert issue["message"] == "the shards did not check the same code"


def test_a_copied_cache_serves_another_checkout_and_only_for_the_same_source(ran, sandbox):
    whole, one_run, _ = ran
    sandbox.write(FILES)
    shutil.copytree(whole.root / ".invar/cache", sandbox.root / ".invar/cache")
    checks = sandbox.invar("guard", "--json").json["checks"]
    assert checks
    assert all(each["cached"] for each in checks)

    sandbox.write({"core/signs.py": FILES["core/signs.py"].replace("return number", "return abs(number)")})
    assert one_run.checks("contract")["core/signs.py::same"]["outcome"] == "violated"
    assert sandbox.invar("guard", "--json").checks("contract")["core/signs.py::same"]["outcome"] == "held"


@pytest.mark.zoned
def test_more_shards_than_work_still_merge_to_the_whole(sandbox):
    sandbox.write({"core/bare.py": "def bare():\n    print(1)\n"})
    options = ("guard", "--static", "--strict", "--json")
    codes = [sandbox.invar(*options, "--shard", f"{each}/2", "--output", f"{each}.json").exit_code for each in (1, 2)]
    assert codes == [1, 0]
    assert sandbox.invar("merge", "1.json", "2.json", "--json").json == sandbox.invar(*options).json


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "a/b", "1/100000"])
def test_a_wrong_shard_is_refused(sandbox, text):
    refused = sandbox.invar("check", "--shard", text)
    assert (refused.exit_code, "Write I/N" in refused.stderr) == (2, True)


def test_stored_shards_still_merge(sandbox):
    merged = sandbox.invar("merge", *map(str, SAMPLES.glob("shard-*.json")), "--json")
    assert merged.json["summary"]["violated"] == 3
    assert not merged.issues("shard_missing") + merged.issues("shards_differ")
    assert [table["title"] for table in merged.json["tables"]] == ["Layers", "Parts"]


def test_a_damaged_shard_is_named_as_such(sandbox):
    report = json.loads((SAMPLES / "shard-1.json").read_text())
    report["shard"]["pieces"][0]["data"] = {"layers": 3}
    merged = sandbox.write({"1.json": json.dumps(report)}).invar("merge", "1.json")
    assert (merged.exit_code, "is damaged" in merged.stderr) == (2, True)
