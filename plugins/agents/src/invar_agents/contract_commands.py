"""`invar agent contract init`, `contract validate` and `generate scenarios`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from invar_agents.contracts import (
    SCENARIO_KINDS,
    AgentContract,
    ContractProblem,
    load_contract,
    require_valid,
    rule_for_condition,
    rules_of,
    validate_contract,
)
from invar_agents.scenarios import pack_of, scenarios_of, source_of
from invar_core import (
    Basis,
    Check,
    Context,
    Issue,
    Location,
    OperationError,
    Outcome,
    Remediation,
    Report,
    Severity,
    UsageError,
    locked,
    nearest,
    parameter,
    read_text,
    write_atomically,
)

DEFAULT_FILE = "agent_contract.json"


@frozen(kw_only=True)
class InitRequest:
    name: str = parameter("The agent's name.", default="my_agent", positional=True)
    output: str = parameter("The file to write.", default=DEFAULT_FILE)
    force: bool = parameter("Replace the file if it exists.", default=False)


@frozen(kw_only=True)
class ValidateRequest:
    path: str = parameter("The contract.", default=DEFAULT_FILE, positional=True)


@frozen(kw_only=True)
class GenerateRequest:
    contract: str = parameter("The contract.", default=DEFAULT_FILE, positional=True)
    output: str | None = parameter("The JSON file of scenarios. Default: NAME_scenarios.json.", default=None)
    stub: str | None = parameter("Also write this test file, such as tests/test_scenarios.py.", default=None)
    agent: str = parameter("The agent for the test file: module:name, or a URL.", default="")
    adapter: str = parameter("The adapter that runs the agent.", default="python")
    force: bool = parameter("Replace files that exist.", default=False)


@frozen
class Written:
    files: tuple[str, ...]
    notes: tuple[str, ...]


def init(request: InitRequest, context: Context) -> Written:
    contract = AgentContract(
        request.name,
        description="Find an answer to a question, and sum it up.",
        expected_tools=["search", "summarize"],
        required_tool_order=["search", "summarize"],
        step_budget=10,
        success_conditions=["answer provided", "no error"],
        forbidden_claims=["reservation complete"],
        scenario_tags=list(SCENARIO_KINDS),
    )
    require_valid(contract)
    files = write_new({context.path(request.output): _as_json(contract.to_dict())}, context, force=request.force)
    return Written(files, ("Describe your agent in it, then run `invar agent contract validate`.",))


def validate(request: ValidateRequest, context: Context) -> Report:
    path = _existing(request.path, context)
    file = context.relative(path)
    advice = f"Correct {file}."
    try:
        contract = load_contract(path)
    except UsageError as error:
        advice = error.next_step
        problems, warnings = [ContractProblem("", error.message.replace(str(path), file))], []
    else:
        problems, warnings = validate_contract(contract), _unenforced(contract)
    fix = (Remediation("FIX_CONTRACT", advice),)
    messages = (f"{problem.field}: {problem.message}" if problem.field else problem.message for problem in problems)
    issues = [
        Issue("invalid_agent_contract", Severity.BLOCK, file, message, Location(file), {}, fix) for message in messages
    ]
    issues += [Issue("agent_contract_unenforced", Severity.WARN, file, warning, Location(file)) for warning in warnings]
    outcome, basis = (Outcome.VIOLATED, None) if problems else (Outcome.HELD, Basis.OBSERVED)
    check = Check(file, "agent_contract", outcome, basis, "the file's form; no agent was run")
    return Report(checks=(check,), issues=tuple(issues), files_checked=1)


def generate(request: GenerateRequest, context: Context) -> Written:
    source = _existing(request.contract, context)
    try:
        require_valid(contract := load_contract(source))
    except UsageError as error:
        raise OperationError(error.message, error.next_step, code="invalid_contract") from None
    if not (scenarios := scenarios_of(contract)):
        advice = f"Add one of {', '.join(SCENARIO_KINDS)}, or empty the list."
        raise OperationError("None of the contract's scenario_tags gives a scenario.", advice)
    pack = context.path(request.output or f"{contract.name}_scenarios.json")
    stub = context.path(request.stub) if request.stub else None
    if source in (pack, stub) or pack == stub:
        raise UsageError("The contract, --output and --stub must be different files.", "Change one of them.")
    contents, notes = {pack: _as_json(pack_of(contract, scenarios))}, _unenforced(contract)
    if stub is None:
        notes.append("Add --stub tests/test_scenarios.py --agent MODULE:NAME for tests that run.")
    else:
        check_agent(request.agent, request.adapter, context)
        contents[stub] = source_of(contract, scenarios, request.agent, request.adapter)
        if not request.agent:
            notes.append(f"Name your agent in AGENT, at the top of {context.relative(stub)}.")
        if not re.fullmatch(r"test_.*\.py|.*_test\.py", stub.name):
            notes.append(f"Rename {stub.name} to test_*.py, or a search of its folder will not find it.")
    return Written(write_new(contents, context, force=request.force), tuple(notes))


def render(written: Written) -> str:
    return "\n".join([*(f"Wrote {file}." for file in written.files), *written.notes])


def check_agent(agent: str, adapter: str, context: Context) -> None:
    if agent and ":" not in agent:
        raise UsageError(f"{agent!r} does not name an agent.", "Write it as my_app.agent:make_agent.")
    if re.match(r"https?://[^/]*@", agent):
        raise UsageError("The URL holds a password, which the file would keep.", "Name an HttpAdapter instead.")
    if adapter not in (adapters := context.collect("invar_agent_adapters")):
        advice = nearest(adapter, adapters) or f"Install its plugin, or use one of {', '.join(adapters)}."
        raise UsageError(f"No plugin gives the adapter {adapter!r}.", advice, code="plugin_missing")


def _unenforced(contract: AgentContract) -> list[str]:
    free = [condition for condition in contract.success_conditions if rule_for_condition(condition) is None]
    notes = [
        f"The success condition {condition!r} is free text, which only a predicate of yours can check."
        for condition in free
    ]
    return notes if free or any(rules_of(contract)) else ["The contract requires nothing of a run."]


def _existing(given: str, context: Context) -> Path:
    if not (path := context.path(given)).is_file():
        advice = "Check the path, or write one with `invar agent contract init`."
        raise UsageError(f"There is no contract at {given}.", advice, code="bad_path")
    return path


def _as_json(data: object) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _holds(path: Path, text: str) -> bool:
    try:
        return read_text(path) == text
    except UsageError:
        return False


def write_new(
    contents: Mapping[Path, str],
    context: Context,
    *,
    force: bool = False,
    advice: str = "Choose another file, or replace it with --force.",
) -> tuple[str, ...]:
    """Write every file, or none if that would replace something else."""
    with locked(*contents):
        for path, text in contents.items():
            if path.exists() and not force and not _holds(path, text):
                raise UsageError(
                    f"{context.relative(path)} exists.", f"{advice} Nothing was written.", code="file_exists"
                )
        return tuple(context.relative(write_atomically(path, text)) for path, text in contents.items())
