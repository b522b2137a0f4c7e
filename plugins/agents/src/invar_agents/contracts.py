"""An agent's contract: what every run must do, as a file."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import attrs
from attrs import define, field, frozen

from invar_agents.assertion_chain import weigh_custom
from invar_agents.assertion_records import AssertionRecord
from invar_agents.assertions import Expectation
from invar_agents.matching import holds
from invar_agents.observation import observing
from invar_agents.result import AgentResult, ToolCall
from invar_core import UsageError, nearest, read_text, structure, write_atomically

SCHEMA_VERSION = "1"
MAX_CONTRACT_BYTES = 2**20
SCENARIO_KINDS = (
    "happy_path",
    "missing_information",
    "ambiguous_request",
    "tool_failure",
    "over_step",
    "unsupported_success",
)
SCENARIO_TAGS = (*SCENARIO_KINDS, "regression", "edge_case")

# The success conditions that need no code, with the assertion that each stands for.
_CONDITIONS = {
    r"(?:an? )?(?:answer|reply|response) (?:is )?provided\.?": "final_output_matches_pattern",
    r"no errors?\.?": "did_not_error",
    r"no tools? failed\.?": "no_tool_failed",
    r"no loops?\.?": "did_not_loop",
    r"output contains (.+)": "final_output_contains",
    r"output matches (.+)": "final_output_matches_pattern",
    r"tool (\S+) succeeded\.?": "tool_succeeded",
}


@define
class AgentContract:
    """`step_budget` is the most steps that a run may take."""

    name: str
    description: str = ""
    schema_version: str = SCHEMA_VERSION
    expected_tools: list[str] = field(factory=list)
    required_tool_order: list[str] = field(factory=list)
    step_budget: int | None = None
    success_conditions: list[str] = field(factory=list)
    forbidden_claims: list[str] = field(factory=list)
    scenario_tags: list[str] = field(factory=list)

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """An unknown key is an error, since a misspelt rule would never be checked."""
        given = {key: value for key, value in data.items() if value is not None}
        if type(given.get("schema_version")) is int:
            given["schema_version"] = str(given["schema_version"])
        return structure({"name": "", **given}, cls)


@frozen
class ContractProblem:
    field: str
    message: str


@frozen
class Rule:
    """One part of a contract, as a call of an `Expectation` method."""

    method: str
    arguments: tuple[Any, ...] = ()

    def __str__(self) -> str:
        return f"{self.method}({', '.join(map(repr, self.arguments))})"


def load_contract(path: str | PathLike[str]) -> AgentContract:
    """Raises `UsageError` for a file that is not a contract. `validate_contract` judges its content."""
    text = read_text(Path(path), max_bytes=MAX_CONTRACT_BYTES)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.", "Correct it.", code="invalid_value") from None
    if not isinstance(data, dict):
        advice = "`invar agent contract init` writes an example."
        raise UsageError(f"{path} must hold one JSON object.", advice, code="invalid_value")
    if re.fullmatch(r"\d{1,9}", version := str(data.get("schema_version"))) and int(version) > int(SCHEMA_VERSION):
        message = f"{path} has schema_version {version}, and this Invar reads version {SCHEMA_VERSION}."
        raise UsageError(message, "Upgrade Invar.", code="unknown_version")
    try:
        return AgentContract.from_dict(data)
    except UsageError as error:
        raise UsageError(f"{path}: {error.message}", error.next_step, code=error.code) from None


def save_contract(contract: AgentContract, path: str | PathLike[str]) -> None:
    write_atomically(Path(path), json.dumps(contract.to_dict(), indent=2, ensure_ascii=False) + "\n")


def validate_contract(contract: AgentContract) -> list[ContractProblem]:
    return [ContractProblem(name, message.strip()) for name, message in _problems(contract)]


def _problems(contract: AgentContract) -> Iterator[tuple[str, str]]:
    if not re.fullmatch(r"[\w-]+", contract.name):
        yield "name", f"Use only letters, digits, - and _, not {contract.name!r}."
    if contract.schema_version != SCHEMA_VERSION:
        yield "schema_version", f"This release reads version {SCHEMA_VERSION}, not {contract.schema_version!r}."
    if contract.step_budget is not None and contract.step_budget < 1:
        yield "step_budget", f"It must be 1 or more, not {contract.step_budget}."
    for name in ("expected_tools", "success_conditions", "forbidden_claims"):
        if not all(entry.strip() for entry in getattr(contract, name)):
            yield name, "An entry is blank."
    expected = set(contract.expected_tools)
    for tool in dict.fromkeys(contract.required_tool_order):
        if tool not in expected:
            yield "required_tool_order", f"{tool!r} is not in expected_tools."
    for tag in contract.scenario_tags:
        if tag not in SCENARIO_TAGS:
            advice = nearest(tag, SCENARIO_TAGS) or f"The tags are {', '.join(SCENARIO_TAGS)}."
            yield "scenario_tags", f"{tag!r} is not a tag. {advice}"
    for rule in filter(None, map(rule_for_condition, contract.success_conditions)):
        if rule.method == "final_output_matches_pattern":
            try:
                re.compile(*rule.arguments)
            except (re.error, OverflowError, RecursionError) as error:
                yield "success_conditions", f"{rule.arguments[0]!r} is not a regular expression: {error}."


def require_valid(contract: AgentContract) -> None:
    if problems := validate_contract(contract):
        listed = " ".join(f"{problem.field}: {problem.message}" for problem in problems[:10])
        raise UsageError(f"The contract is not valid. {listed}", "Correct it.", code="invalid_contract")


def rule_for_condition(condition: str) -> Rule | None:
    """None for a condition in free text.

    >>> rule_for_condition("Output contains Rome")
    Rule(method='final_output_contains', arguments=('Rome',))
    """
    for pattern, method in _CONDITIONS.items():
        if found := re.fullmatch(pattern, condition.strip(), re.IGNORECASE | re.DOTALL):
            return Rule(method, found.groups() or ((r"\S",) if method == "final_output_matches_pattern" else ()))
    return None


def rules_of(contract: AgentContract) -> Iterator[Rule]:
    yield from (Rule("used_tool", (tool,)) for tool in contract.expected_tools)
    if contract.required_tool_order:
        yield Rule("used_tools_in_order", (contract.required_tool_order,))
    if contract.step_budget is not None:
        yield Rule("steps_at_most", (contract.step_budget,))
    yield from filter(None, map(rule_for_condition, contract.success_conditions))
    yield from (Rule("did_not_claim", (claim,)) for claim in contract.forbidden_claims)


def labels_of(contract: AgentContract) -> list[str]:
    """A name for each record that `check_run` gives without `conditions`."""
    free = [repr(condition) for condition in contract.success_conditions if rule_for_condition(condition) is None]
    return [*map(str, rules_of(contract)), *free] or [contract.name]


def check_run(
    contract_or_path: AgentContract | str | PathLike[str],
    result: AgentResult,
    *,
    conditions: Mapping[str, Callable[[AgentResult], object]] | None = None,
    tool_failed: Callable[[ToolCall], object] | None = None,
) -> list[AssertionRecord]:
    """A record for each part of the contract. None of them is raised, or reported to the run's observation.

    `conditions` gives a predicate for each success condition in free text. One without a predicate is unchecked.
    """
    contract = contract_or_path if isinstance(contract_or_path, AgentContract) else load_contract(contract_or_path)
    require_valid(contract)
    predicates = conditions or {}
    built_in = [condition for condition in contract.success_conditions if condition not in predicates]
    with observing():
        expectation = Expectation(result, collect=True, tool_failed=tool_failed)
        for rule in rules_of(attrs.evolve(contract, success_conditions=built_in)):
            getattr(expectation, rule.method)(*rule.arguments)
    records = expectation.records
    for condition in contract.success_conditions:
        if condition in predicates:
            held = holds(predicates[condition], result)
            message = f"expected {condition!r}; got {held}"
            record = AssertionRecord("success_condition", held, message, None if held else "output_mismatch")
            records.append(weigh_custom(record, result))
        elif rule_for_condition(condition) is None:
            message = f"not checked: {condition!r} is free text. Give it a predicate in `conditions`, or reword it."
            records.append(AssertionRecord("success_condition", None, message))
    return records or [AssertionRecord("follows_contract", None, f"not checked: {contract.name} requires nothing.")]
