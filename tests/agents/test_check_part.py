"""When `invar check` takes a project to have agent tests."""

import pytest

from invar_agents.discovery import uses_agent_test

BODY = "def test_it(): ...\n"


@pytest.mark.parametrize(
    "source",
    [
        "from invar_agents import agent_test as checked\n@checked()\n" + BODY,
        "from helpers import agent_test\n@agent_test(runs=2)\n" + BODY,
        "from helpers import *\nclass TestIt:\n\t@agent_test()\n\t" + BODY,
        "try:\n  import invar_agents as ia\nfinally: pass\n" + BODY + "test_it = ia.agent_test()(test_it)",
        "\ufefffrom invar_agents import agent_test\r\n@agent_test\r\n" + BODY,
        "from invar_agents import agent_test\n@agent_test(\n" + BODY,
    ],
)
def test_an_agent_test_is_noticed_however_it_is_written(sandbox, source):
    assert uses_agent_test(sandbox.write({"test_it.py": source}).root / "test_it.py")


def test_a_mention_in_text_is_no_agent_test(sandbox):
    source = 'SUITE = """\nfrom invar_agents import agent_test\n@agent_test()\n"""  # agent_test()\n' + BODY
    assert not uses_agent_test(sandbox.write({"test_it.py": source}).root / "test_it.py")


HELPER = "from invar_agents import agent_test\ntwice = agent_test(runs=2)\n"


@pytest.mark.parametrize(
    ("files", "outcome", "detail"),
    [
        ({"test_it.py": "from helpers import twice\n@twice\ndef test_it(): assert False"}, "violated", ""),
        ({}, "unchecked", "in files named test_*.py"),
        ({"test_it.py": "import absent"}, "unchecked", "No module named 'absent'"),
    ],
)
def test_a_decorator_outside_the_test_files_sets_the_part_up(sandbox, files, outcome, detail):
    ran = sandbox.write({"helpers.py": HELPER, **files}).invar("check", "--skip", "code", "--json")
    [check] = ran.checks("agent").values()
    assert check["outcome"] == outcome and detail in check["detail"]


def test_a_baseline_whose_tests_are_gone_is_no_pass(sandbox):
    sandbox.write({"app.py": "x = 1", ".invar/baselines/latest.json": '{"version": 1, "reports": []}'})
    ran = sandbox.invar("check", "--skip", "code", "--json")
    assert [check["outcome"] for check in ran.checks("agent").values()] == ["unchecked"]
