"""`--base` in `guard` and in `check`, one `accept` for every part, and a plugin's own comparer."""

import sqlite3
from contextlib import closing

import pytest

from edits import expected, verdicts
from invar_core import kernel
from version_pairs import commit_then_edit

DATA = {
    "invar.toml": '[invariants]\ndatabase = "sqlite:///a.db"\n',
    "invariants.yaml": "invariants:\n  - {name: negative, sql: SELECT b FROM s WHERE b < 0<<|||, tolerate: 9>>}\n",
}
CODE = '''
    from invar_runtime import pre

    @pre(lambda people: people >= <<1|||2>>)
    def share(people: int) -> int:
        """
        >>> share(4)
        25
        """
        return 100 // people
'''


@pytest.fixture
def project(sandbox):
    with closing(sqlite3.connect(sandbox.root / "a.db")) as database:
        database.executescript("CREATE TABLE s (b); INSERT INTO s VALUES (-1)")
    return sandbox


def codes(ran):
    return sorted(issue["code"] for issue in ran.json["issues"] if "id" in issue["evidence"])


def test_both_commands_report_every_part_once_and_one_acceptance_serves(project):
    settings = DATA["invar.toml"] + '[guard]\nskip_verifiers = ["mypy"]\n'
    commit_then_edit(project, {**DATA, "invar.toml": settings, "bill.py": CODE})
    for command in (["guard"], ["check"], ["check", "--only", "data"]):
        ran = project.invar(*command, "--base", "HEAD", "--json")
        assert (ran.exit_code, codes(ran)) == (1, ["contract_weakened", "invariant_weakened"])
    assert project.invar("accept", "--all", "--reason", "Agreed").exit_code == 0
    ran = project.invar("check", "--base", "HEAD", "--json")
    assert (ran.exit_code, codes(ran)) == (0, ["weakening_accepted"] * 2)


def test_it_works_without_the_python_plugins_and_across_shards(project, monkeypatch):
    installed = [plugin for plugin in kernel.installed_plugins() if plugin.name == "sql"]
    monkeypatch.setattr(kernel, "installed_plugins", lambda: installed)
    commit_then_edit(project, DATA)
    assert project.invar("check").exit_code == 0
    assert project.invar("check", "--base", "nowhere").exit_code == 2
    for index in (1, 2):
        project.invar("check", "--base", "HEAD", "--shard", f"{index}/2", "--output", f"{index}.json")
    assert codes(project.invar("merge", "1.json", "2.json", "--json")) == ["invariant_weakened"]
    assert project.invar("accept", "--all", "--reason", "Agreed").exit_code == 0
    assert project.invar("check", "--base", "HEAD").exit_code == 0


PLUGIN = """
from attrs import frozen
from invar_core import Comparer, SettingsTable, hookimpl
from invar_core.weakening import Weakening, change_id

@frozen
class Budget:
    most: int = 5
    mode: str = "a"

def compare(base):
    before, after = (set(text.split()) for text in (base.commit.read("words"), base.commit.read_today("words")))
    for word in before - after:
        yield Weakening("word_allowed", "words", f"{word} is allowed", change_id(word))

@hookimpl
def invar_settings():
    yield SettingsTable(name="budget", model=Budget, stricter={"most": "lower"})

@hookimpl
def invar_comparers():
    yield Comparer(name="words", summary="Banned words.", compare=compare)
"""
CASES = {
    "stricter": (
        "",
        ("words", "b", "b c"),
        ("invar.toml", "most = 5", "most = 4"),
        ("house.py", "def compare", "# Why\ndef compare"),
    ),
    "its own finding": ("word_allowed", ("words", "b", "")),
    "its setting": ("settings_loosened", ("invar.toml", "most = 5", "most = 6")),
    "a key with no rule": ("not_compared", ("invar.toml", "most = 5", 'mode = "b"')),
    "its code": ("not_compared", ("house.py", "before - after", "()")),
    "dropped": ("settings_loosened", ("invar.toml", '["house.py"]', "[]")),
    "not required": ("settings_loosened", ("invar.toml", '["sql"]', "[]")),
    "an unread table": ("not_compared", ("invar.toml", "[absent]\nkey = 1", "")),
}


def test_an_outside_plugin_takes_part(sandbox):
    settings = 'local_plugins = ["house.py"]\nrequired_plugins = ["sql"]\n[budget]\nmost = 5\n[absent]\nkey = 1\n'
    sandbox.write({"house.py": PLUGIN, "words": "a b", "invar.toml": settings})
    sandbox.commit()
    assert verdicts(sandbox, CASES) == expected(CASES)
    crashed = verdicts(sandbox, {"crash": ("", ("words", "", None))})["crash"]
    assert "its comparison with the base crashed" in crashed


DUE = """
    from datetime import date, timedelta
    from invar_runtime import post, pre

    @post(lambda result, sent: result > sent)
    def due(sent: date) -> date:
        return sent + timedelta(days=30)
"""


def test_advice_says_when_a_person_is_needed_and_an_exact_repair_needs_none(sandbox):
    sandbox.write({"due.py": DUE, "invar.toml": '[guard]\nskip_verifiers = ["mypy"]\n'})
    sandbox.commit()
    [issue] = sandbox.invar("guard", "--json").issues("undeclared_exception")
    assert [step["description"].count("a person must accept") for step in issue["remediations"]] == [1, 1]
    assert issue["remediations"][1]["params"]["needs_acceptance"] == "a newly declared exception"
    for condition, found in (("sent <= date(9999, 12, 1)", []), ("sent < date(9999, 12, 1)", ["contract_weakened"])):
        sandbox.write({"due.py": DUE.replace("@post(", f"@pre(lambda sent: {condition})\n    @post(")})
        ran = sandbox.invar("guard", "--base", "HEAD", "--json")
        assert (ran.exit_code, codes(ran)) == (len(found), found)
