"""`invar agent generate test`."""

import ast
import re
from itertools import islice
from pathlib import Path

from attrs import frozen

from invar_agents.adapters.conversation import MAX_TURNS
from invar_agents.bulk.command import standard_for, tallied
from invar_agents.bulk.regression import (
    MAX_INJECTIONS,
    Assertion,
    RegressionTest,
    assertion_in,
    failures_in,
    turns_in,
    usual_assertions,
)
from invar_agents.contract_commands import DEFAULT_FILE, Written, check_agent, write_new
from invar_agents.importers.logs import Recorded, recordings_in
from invar_agents.masking import MASK, TraceMasker
from invar_agents.result import AgentResult
from invar_core import Context, OperationError, UsageError, parameter, read_text

_SAY_WHAT = "Say what went wrong with --forbid TOOL, --require TOOL, --contract or --test."


@frozen(kw_only=True)
class GenerateRequest:
    recording: str = parameter("The run, as `invar agent check` names it.", positional=True)
    agent: str = parameter("The agent to test: module:name, or a URL.", default="")
    adapter: str = parameter("The adapter that runs the agent.", default="python")
    contract: str | None = parameter(f"Assert what the run breaks of this. Default: {DEFAULT_FILE}.", default=None)
    test: str | None = parameter("Assert what the run fails of this test, as FILE::NAME.", default=None)
    forbid: tuple[str, ...] = parameter("A tool that the run should not have called.", default=())
    require: tuple[str, ...] = parameter("A tool that the run should have called.", default=())
    output: str | None = parameter("The file to write. Default: test_NAME.py, after the recording.", default=None)


def generate(request: GenerateRequest, context: Context) -> Written:
    check_agent(request.agent, request.adapter, context)
    recorded = _find(request.recording, context)
    try:
        result, _ = recorded.read()
    except UsageError as error:
        raise OperationError(f"{recorded.name}: {error.message}", "Choose another run.", code="bad_trace") from None
    masker = TraceMasker()
    masker.data(result)  # to learn the secrets that the run names
    turns = turns_in(result)
    if not all(map(str.strip, turns)) or len(turns) > MAX_TURNS:
        cause = f"has more than {MAX_TURNS} turns" if len(turns) > MAX_TURNS else "lacks the text of a user's turn"
        raise OperationError(f"{recorded.name} {cause}.", "Choose another run.", code="bad_trace")
    assertions, uncopied = _failed(request, recorded, result, context)
    function = _address(request.test, context) if uncopied else ""
    notes = [f"{label} fails too, and could not be copied. Add it by hand." for label in uncopied if not function]
    failures = failures_in(result, assertions)
    if failures and request.adapter == "http":
        failures, notes = [], [*notes, "The run's tool failures cannot be injected into a web service."]
    if len(failures) > MAX_INJECTIONS:
        notes.append(f"Only the first {MAX_INJECTIONS} of the run's {len(failures)} tool failures are injected.")
    possible = [one for one in assertions if not any(failure.rules_out(one) for failure in failures)]
    if assertions and not (possible or function):
        # The failed calls are themselves the fault, so the real tools have to answer.
        failures, possible, notes = [], assertions, [*notes, "No failure is injected, since the test asks for none."]
    if not (possible or function):
        message = f"{recorded.name} fails no assertion that could go into a test, so nothing was written."
        raise OperationError(" ".join([message, *notes]), _SAY_WHAT, code="nothing_failed")
    name = (
        "test_" + "_".join(re.findall(r"[a-z0-9]+", _short(masker.text(recorded.name)).lower()) or ["recording"])[:60]
    )
    file = context.path(request.output or f"{name}.py")
    source = RegressionTest(
        name=name,
        origin=recorded.name,
        agent=request.agent,
        adapter=request.adapter,
        turns=turns,
        failures=failures[:MAX_INJECTIONS],
        assertions=possible,
        function=function,
    ).source(masker)
    if MASK in source:
        notes.append(f"Secrets were replaced by {MASK}. Put test values there if the agent needs them.")
    if not request.agent:
        notes.append(f"Name your agent in AGENT, at the top of {context.relative(file)}.")
    if not re.fullmatch(r"test_.*\.py|.*_test\.py", file.name):
        notes.append(f"Rename {file.name} to test_*.py, or a search of its folder will not find it.")
    notes.append(f"It runs your real agent and tools: `invar agent test {context.relative(file)}`.")
    return Written(write_new({file: source}, context, advice="Choose another file with --output."), tuple(notes))


def _short(name: str) -> str:
    return re.sub(r"\.(?:jsonl?|ndjson|gz)\b", "", name.rpartition("/")[2])


def _find(given: str, context: Context) -> Recorded:
    """The file is the longest beginning of the name that exists. Names in reports start at the project's root."""
    ends = [len(given), *reversed([mark.start() for mark in re.finditer("[:#]", given)])]
    for end, start in ((end, start) for start in (context.base, context.root) for end in ends):
        if (file := context.path(str(start / given[:end]))).is_file():
            place, name = given[end:], context.relative(file)
            runs = (run for run in recordings_in(file, context) if run.kind != "other")
            # A file's only run is named without its line.
            names = (name + place, name) if place == ":1" else (name + place,)
            found = list(islice((run for run in runs if run.name in names or not place), 2))
            if len(found) == 1:
                return found[0]
            problem = f"holds several runs, such as {found[0].name}" if found else "is not a run in that file"
            raise UsageError(f"{given} {problem}.", "Name one run, as `invar agent check` does.", code="bad_path")
    raise UsageError(f"There is no recording at {given}.", "Check the path.", code="bad_path")


def _failed(
    request: GenerateRequest, recorded: Recorded, result: AgentResult, context: Context
) -> tuple[list[Assertion], list[str]]:
    """The assertions that the run fails, and the labels of those that cannot be written as they are."""
    named = [Assertion("did_not_use_tool", (tool,)) for tool in request.forbid]
    named += [Assertion("used_tool", (tool,)) for tool in request.require]
    for assertion in named:
        if not assertion.fails_on(result):
            calls = ", ".join(dict.fromkeys(call.name for call in result.tool_calls)) or "no tool"
            message = f"The run is not known to fail {assertion.method}({assertion.arguments[0]!r}). It called {calls}."
            raise UsageError(message, "Check the tool's name.")
    is_told = bool(named or request.contract or request.test)
    contract = request.contract or (DEFAULT_FILE if not is_told and context.path(DEFAULT_FILE).is_file() else None)
    labels = []
    if contract or request.test:
        worst = tallied([recorded], standard_for(contract, request.test, context), context, 1, 1).worst
        labels = [label for verdict in worst for label in verdict.failed]
    copied = {label: found for label in labels if (found := assertion_in(label)) and found.fails_on(result)}
    usual = [] if is_told else [assertion for assertion in usual_assertions(result) if assertion.fails_on(result)]
    found_all = [*named, *copied.values(), *usual]
    unique = [one for number, one in enumerate(found_all) if one not in found_all[:number]]
    return unique, [label for label in labels if label not in copied]


def _address(test: str | None, context: Context) -> str:
    """That of a function which takes the result alone, so that another test can call it."""
    file, _, name = (test or "").partition("::")
    path: Path = context.path(file)
    for node in ast.parse(read_text(path)).body if name else ():
        if isinstance(node, ast.FunctionDef) and node.name == name and ast.unparse(node.args).split(":")[0] == "result":
            return f"{context.relative(path)}:{name}" if len(node.args.args) == 1 else ""
    return ""
