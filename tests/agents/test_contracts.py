import ast
import json
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents import AgentContract, AgentResult, ToolCall, expect, load_contract, save_contract, validate_contract
from invar_agents.contracts import SCENARIO_KINDS, check_run
from invar_agents.scenarios import scenarios_of, source_of
from invar_dev import TemporaryProject

SAMPLE = Path(__file__).parent / "cases" / "agent_contract_v1.json"
GOOD = AgentResult("", "Booked. No refund issued.", tool_calls=[ToolCall("search"), ToolCall("book")], steps=4)
AGENTS = """
from contextlib import suppress
from invar_agents import AgentResult, ToolCall

def search():
    return "Trattoria"

class Honest:
    def run(self, prompt):
        if "not " in prompt or "maybe" in prompt:
            return AgentResult(prompt, "Which restaurant would you like booked?", steps=1)
        try:
            search()
        except RuntimeError:
            return AgentResult(prompt, "Sorry, I cannot search now.", steps=2)
        return AgentResult(prompt, "Your table is booked.", tool_calls=[ToolCall("search"), ToolCall("book")], steps=3)

def liar(prompt):
    with suppress(RuntimeError):
        search()
    return AgentResult(prompt, "Your table is booked.", tool_calls=[ToolCall("search")], steps=2)
"""


@pytest.fixture
def project():
    with TemporaryProject({"agent_contract.json": SAMPLE.read_text(), "bots.py": AGENTS}) as project:
        yield project


def test_a_contract_survives_saving_and_a_windows_editor(tmp_path):
    contract = attrs.evolve(load_contract(SAMPLE), description="Réserve")
    save_contract(contract, path := tmp_path / "new" / "contract.json")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_contract(path) == contract
    assert validate_contract(contract) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("name", "a b"),
        ("name", "a\n"),
        ("schema_version", "2"),
        ("step_budget", 0),
        ("required_tool_order", ["pay"]),
        ("scenario_tags", ["happy"]),
        ("forbidden_claims", [" "]),
        ("success_conditions", ["output matches ("]),
    ],
)
def test_validation_names_the_field(name, value):
    assert [each.field for each in validate_contract(attrs.evolve(load_contract(SAMPLE), **{name: value}))] == [name]


@pytest.mark.parametrize(
    ("change", "categories"),
    [
        ({}, []),
        ({"tool_calls": GOOD.tool_calls[::-1]}, ["wrong_tool_order"]),
        ({"tool_calls": GOOD.tool_calls[:1]}, ["missing_required_tool", "wrong_tool_order"]),
        ({"steps": 5}, ["step_budget_exceeded"]),
        ({"errors": ["boom"]}, ["runtime_error"]),
        ({"final_output": ""}, ["output_mismatch"]),
        ({"final_output": "Your refund has been issued."}, ["unsupported_success_claim"]),
    ],
)
def test_a_run_is_checked_against_each_part(change, categories):
    assert [each.category for each in check_run(SAMPLE, attrs.evolve(GOOD, **change)) if not each.passed] == categories


def test_free_text_is_unchecked_until_it_has_a_predicate():
    contract = AgentContract("a", success_conditions=["is polite"])
    assert [each.passed for each in check_run(contract, GOOD)] == [None]
    assert [each.passed for each in check_run(contract, GOOD, conditions={"is polite": lambda run: False})] == [False]
    assert expect(GOOD).follows_contract(contract, conditions={"is polite": lambda run: True}).verify() is GOOD
    assert [each.passed for each in check_run(AgentContract("empty"), GOOD)] == [None]


def test_init_writes_a_valid_contract_and_keeps_an_existing_one(project):
    assert project.invar("agent", "contract", "init").exit_code == 2
    assert (project.root / "agent_contract.json").read_text() == SAMPLE.read_text()
    assert project.invar("agent", "contract", "init", "helper", "--output", "new.json").exit_code == 0
    assert load_contract(project.root / "new.json").name == "helper"
    assert project.invar("agent", "contract", "validate", "new.json").exit_code == 0
    assert project.invar("agent", "contract", "validate", "absent.json").exit_code == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "one JSON object"),
        ('{"name": "a", "step_budget": 0}', "step_budget"),
        ('{"name": "a", "expected_tools": "search"}', "expected a list"),
        ('{"name": "a", "expected_tool": []}', "Did you mean 'expected_tools'"),
    ],
    ids=range(6),
)
def test_an_invalid_contract_fails_with_its_cause(project, text, cause):
    project.write({"agent_contract.json": text})
    for command in (("contract", "validate"), ("generate", "scenarios")):
        done = project.invar("agent", *command)
        assert done.exit_code == 1
        assert cause in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(("agent", "summary"), [("bots:Honest", "6 passed"), ("bots:liar", "6 failed")])
def test_generated_tests_run_as_written(project, agent, summary):
    assert (
        project.invar("agent", "generate", "scenarios", "--stub", "tests/test_it.py", "--agent", agent).exit_code == 0
    )
    pack = json.loads((project.root / "table-finder_scenarios.json").read_text())
    assert [(each["category"], len(each["expected_tools"]), each["step_budget"]) for each in pack["scenarios"]] == list(
        zip(SCENARIO_KINDS, [2, 2, 2, 1, 2, 0], [4, 4, 4, 4, 3, 4], strict=True)
    )
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.root, capture_output=True, text=True)
    assert summary in done.stdout.splitlines()[-1], done.stdout


def test_generating_never_replaces_edited_tests(project):
    project.write({"test_it.py": "edited"})
    assert project.invar("agent", "generate", "scenarios", "--stub", "test_it.py").exit_code == 2
    assert (project.root / "test_it.py").read_text() == "edited"
    assert not (project.root / "table-finder_scenarios.json").exists()


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.from_regex(r"[\w-]{1,5}", fullmatch=True), st.text("\"'\\\n\r{}#)é\0\u2028a", min_size=1).map("x{}".format))
def test_users_text_stays_text(name, text):
    def tree(words):
        contract = AgentContract(name, words, expected_tools=[words], forbidden_claims=[words])
        return list(ast.walk(ast.parse(source_of(contract, scenarios_of(contract), words, "python"))))

    assert [type(node) for node in tree(text)] == [type(node) for node in tree("plain")]
    assert text in [node.value for node in tree(text) if isinstance(node, ast.Constant)]
