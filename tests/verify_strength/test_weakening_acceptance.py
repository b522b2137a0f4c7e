"""Accepting a deliberate change."""

import json
from pathlib import Path

import pytest

from invar_core import UsageError
from invar_core.weakening.acceptance_file import NAME, read_acceptances
from version_pairs import QUICK, commit_then_edit

SAMPLE = (Path(__file__).with_name("samples") / "invar-accepted-1.jsonl").read_text(encoding="utf-8")
SOURCE = '''
    from invar_runtime import pre

    @pre(lambda people: people >= <<1|||2>>)
    def share(people: int) -> int:
        """
        >>> share(4)
        25
        """
        return 100 // people
'''


def guard(sandbox, *arguments):
    return sandbox.invar("guard", "--base", "HEAD", *arguments)


def test_an_acceptance_shows_and_holds_for_its_change_alone(sandbox):
    commit_then_edit(sandbox, {"bill.py": SOURCE, **QUICK})
    [issue] = guard(sandbox, "--json").issues("contract_weakened")
    identity = issue["evidence"]["id"]
    assert f"invar accept {identity} --base HEAD" in issue["remediations"][-1]["description"]
    for arguments in ([identity, "--reason", " "], ["--reason", "No id"], ["0" * 12, "--reason", "Unknown"]):
        assert sandbox.invar("accept", *arguments).exit_code == 2
    assert not (sandbox.root / NAME).exists()

    assert sandbox.invar("accept", identity, "--reason", "Nobody splits a bill alone").exit_code == 0
    ran = guard(sandbox)
    assert ran.exit_code == 0
    assert "Nobody splits a bill alone" in ran.stdout
    assert "check that a person made it" in ran.stdout

    file = sandbox.root / "bill.py"
    file.write_text(file.read_text().replace("100 // people", "int(100 / people)"))
    assert guard(sandbox, "--static", "--json").checks("weakening")["bill.py::share"]["outcome"] == "skipped"
    file.write_text(file.read_text().replace(">= 2", ">= 3"))
    ran = guard(sandbox, "--json")
    assert (ran.exit_code, len(ran.issues("contract_weakened"))) == (1, 1)
    assert [row[-1] for row in ran.json["tables"][0]["rows"]] == ["new since the base, unused"]


def test_the_sample_still_fits_its_change_and_an_entry_written_by_hand_shows(sandbox):
    commit_then_edit(sandbox, {"bill.py": SOURCE}).write({NAME: SAMPLE})
    [issue] = guard(sandbox, "--static", "--json").issues("weakening_accepted")
    assert (issue["evidence"]["reason"], issue["evidence"]["is_new"]) == ("Nobody splits a café bill alone", True)


def test_accept_is_no_tool_and_agents_are_told_to_compare(sandbox):
    assert "invar_accept" not in sandbox.invar("tools").stdout
    assert sandbox.invar("call", "invar_accept").exit_code == 2
    sandbox.invar("init")
    assert all("invar guard --base HEAD" in (sandbox.root / name).read_text() for name in ("CLAUDE.md", "INVAR.md"))


def test_merged_and_resaved_files_are_read(tmp_path):
    other = json.dumps(json.loads(SAMPLE) | {"id": "0123456789AB"})
    (tmp_path / NAME).write_bytes(f"\ufeff{other}\n\n{SAMPLE}".replace("\n", "\r\n").encode())
    assert [each.id for each in read_acceptances(tmp_path)] == ["0123456789ab", json.loads(SAMPLE)["id"]]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("<<<<<<< HEAD", "conflict marker"),
        ("[1]", "damaged"),
        ('{"id": "a"}', "damaged"),
        (SAMPLE.replace('"invar_accepted": 1', '"invar_accepted": 2'), "version 2"),
        (json.dumps(json.loads(SAMPLE) | {"reason": " "}), "no reason"),
        (json.dumps(json.loads(SAMPLE) | {"by": 1}), "damaged"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, said):
    (tmp_path / NAME).write_text(SAMPLE + line, encoding="utf-8")
    with pytest.raises(UsageError, match=f"{NAME}:2 .*{said}"):
        read_acceptances(tmp_path)
