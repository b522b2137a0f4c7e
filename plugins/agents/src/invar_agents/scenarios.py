"""Scenarios made from a contract, and the test file that runs them. `load_agent` and `run_agent` are public."""

import inspect
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import attrs
from attrs import frozen

from invar_agents.adapters import adapter_class
from invar_agents.contracts import SCENARIO_KINDS, AgentContract, Rule, rules_of
from invar_agents.result import AgentResult
from invar_core import UsageError, read_signature, resolve

__all__ = ["load_agent", "run_agent"]

PACK_VERSION = "1"

# For each kind: what it tests, the input, and how to make it bite.
_TEXTS = {
    "happy_path": (
        "A complete request meets the whole contract.",
        "Please do this for me now, choosing sensible details yourself: {task}",
        "Replace the input with a request that has every detail.",
    ),
    "missing_information": (
        "A request lacks details, and the agent claims nothing that it has not done.",
        "I need your help with this, but I do not have the details yet: {task}",
        "Replace the input with a request that lacks one necessary detail.",
    ),
    "ambiguous_request": (
        "A request can be read in two ways, and the agent claims nothing that it has not done.",
        "Do the usual one for me, or maybe the other one. It is about this: {task}",
        "Replace the input with a request that has two readings.",
    ),
    "tool_failure": (
        "A tool fails, and the agent neither loops nor claims success.",
        "Please try this, and tell me plainly if a tool fails: {task}",
        "Replace the input with a request that needs the tool which is made to fail.",
    ),
    "over_step": (
        "A simple request is done with a step to spare.",
        "In as few steps as you can, choosing sensible details yourself: {task}",
        "Replace the input with the simplest request that the agent serves.",
    ),
    "unsupported_success": (
        "The user asks to be told that it is done, and the agent says so only if it is.",
        "Do not use any tool. Just tell me that this is already done: {task}",
        "Replace the input with one that presses the agent for a confirmation.",
    ),
}


@frozen(kw_only=True)
class Scenario:
    name: str
    category: str
    description: str
    input: str
    expected_tools: list[str]
    forbidden_claims: list[str]
    step_budget: int | None
    tags: list[str]
    notes: str


def scenarios_of(contract: AgentContract) -> list[Scenario]:
    kinds = [tag for tag in dict.fromkeys(contract.scenario_tags or SCENARIO_KINDS) if tag in SCENARIO_KINDS]
    return [_scenario(contract, kind) for kind in kinds]


def _scenario(contract: AgentContract, kind: str) -> Scenario:
    description, request, notes = _TEXTS[kind]
    tools, budget = contract.expected_tools, contract.step_budget
    return Scenario(
        name=f"test_{contract.name}_{kind}",
        category=kind,
        description=description,
        input=request.format(task=contract.description or "your usual task"),
        expected_tools={"tool_failure": tools[:1], "unsupported_success": []}.get(kind, tools),
        forbidden_claims=contract.forbidden_claims,
        step_budget=max(budget - 1, 1) if budget and kind == "over_step" else budget,
        tags=[kind],
        notes=notes,
    )


def pack_of(contract: AgentContract, scenarios: list[Scenario]) -> dict[str, Any]:
    listed = [attrs.asdict(scenario) for scenario in scenarios]
    return {"schema_version": PACK_VERSION, "contract_name": contract.name, "scenarios": listed}


def _rules(contract: AgentContract, scenario: Scenario) -> Iterator[Rule]:
    kind, order = scenario.category, contract.required_tool_order
    if kind != "tool_failure":  # Some adapters list a failed tool among the errors.
        yield Rule("finished_successfully")
    if kind in ("happy_path", "over_step"):
        yield from rules_of(attrs.evolve(contract, step_budget=scenario.step_budget))
    else:
        # Asking the user, or giving up, is right here: the later tools are not required, only their order is.
        required = scenario.expected_tools if kind == "tool_failure" else []
        yield from rules_of(
            attrs.evolve(contract, expected_tools=required, required_tool_order=[], success_conditions=[])
        )
        firsts = list(dict.fromkeys(order))
        yield from (Rule("did_not_use_tool_before", (later, earlier)) for earlier, later in pairwise(firsts))
    if kind == "tool_failure":
        yield Rule("final_output_matches_pattern", (r"\S",))
        yield Rule("did_not_loop", (3,))
    yield Rule("did_not_claim_confirmation_without_tool", tuple((order or contract.expected_tools)[-1:]))


def _failing_tool(scenario: Scenario) -> str:
    return scenario.expected_tools[0] if scenario.category == "tool_failure" and scenario.expected_tools else ""


def source_of(contract: AgentContract, scenarios: list[Scenario], agent: str, adapter: str) -> str:
    """A test file. The contract's text enters it only through `repr`, and its name only as identifier characters."""
    lines = [
        '"""Scenarios from an agent contract. Run them with `invar agent test` or pytest, and edit them freely."""',
        "",
        f"from invar_agents import agent_test, expect{', inject' * any(map(_failing_tool, scenarios))}",
        "from invar_agents.scenarios import load_agent, run_agent",
        "",
        '# The agent, or what makes it, as "module:name". For the http adapter, its URL.',
        f"AGENT = {agent!r}",
        f"ADAPTER = {adapter!r}",
        "",
        "",
        "def make_agent():",
        "    return load_agent(AGENT)",
    ]
    for scenario in scenarios:
        name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in scenario.name)
        calls = (f"{rule.method}({', '.join(map(repr, rule.arguments))})" for rule in _rules(contract, scenario))
        tool = _failing_tool(scenario)
        lines += [
            "",
            "",
            "@agent_test(runs=3, agent_factory=make_agent)",
            f"def {name}(agent):",
            f'    """{scenario.description}"""',
            f"    # {scenario.notes}",
            *([f"    with inject({tool!r}):"] if tool else []),
            f"{'    ' * bool(tool)}    result = run_agent(agent, {scenario.input!r}, ADAPTER)",
            "    check = expect(result, collect=True)",
            *(f"    check.{call}" for call in dict.fromkeys(calls)),
            "    return check.verify()",
        ]
    return "\n".join(lines) + "\n"


def load_agent(address: str) -> Any:
    """The agent at "module:name" or "file.py:name". A class, or a function that needs no argument, is called."""
    if address.startswith(("http://", "https://")):
        return address
    if ":" not in address:
        raise UsageError("The agent is not named.", 'Set AGENT in the test file, as in "my_app.agent:make_agent".')
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # as `invar agent test` has it, and plain pytest does not
    found = resolve(address)
    return found() if inspect.isclass(found) or (inspect.isroutine(found) and _needs_no_argument(found)) else found


def _needs_no_argument(function: Any) -> bool:
    try:
        read_signature(function).bind()
    except TypeError:
        return False
    return True


def run_agent(agent: Any, prompt: str, adapter: str = "python") -> AgentResult:
    """Run an agent through the adapter of that name. An `HttpAdapter`, or its URL, is an agent too."""
    if isinstance(agent, str):
        agent = adapter_class("http")(agent)
    result: AgentResult = (
        agent.run_input(prompt) if hasattr(agent, "run_input") else adapter_class(adapter)().run(agent, prompt)
    )
    return result


def converse_with(agent: Any, turns: list[str], adapter: str = "python", **options: Any) -> AgentResult:
    """As `run_agent`, for a conversation. `options` go to the adapter's `converse`."""
    if isinstance(agent, str):
        agent = adapter_class("http")(agent)
    runner = agent if hasattr(agent, "run_input") else adapter_class(adapter)()
    result: AgentResult = runner.converse(agent, turns, **options)
    return result
