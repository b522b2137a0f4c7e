"""What the agents plugin gives."""

from collections.abc import Iterator

from invar_agents import hookspecs
from invar_core import AgentAdapter, CheckPart, Comparer, Effect, Operation, ProtocolPart, SettingsTable, hookimpl


@hookimpl
def invar_hookspecs() -> Iterator[object]:
    yield hookspecs


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    summary = "Callables, and objects with `run`."
    yield AgentAdapter(name="python", summary=summary, load="invar_agents.adapters.python:PythonAdapter")


@hookimpl
def invar_recording_readers() -> Iterator[hookspecs.RecordingReader]:
    for name, order, roles, summary in (
        ("claude_code", 10, ["messages", "companions"], "Claude Code's transcripts."),
        ("langchain", 10, ["messages"], "LangChain's dumps of messages."),
        ("vercel_stream", 10, ["messages"], "The events of the Vercel AI SDK's streams."),
        ("agentdojo", 20, ["messages"], "AgentDojo's logs."),
        ("bedrock", 20, ["messages"], "Amazon Bedrock's Converse API."),
        ("gemini", 20, ["messages"], "Gemini's contents."),
        ("vercel", 20, ["messages", "convention"], "The Vercel AI SDK's messages and telemetry."),
        ("langfuse", 20, ["spans"], "Langfuse's traces."),
        ("langsmith", 20, ["spans"], "LangSmith's runs."),
        ("opentelemetry", 30, ["spans"], "The JSON of OTLP, Tempo, Jaeger and OpenTelemetry's SDK."),
        ("openinference", 90, ["convention"], "OpenInference's attributes."),
        ("chat", 100, ["messages"], "Chat completions, Responses items and Anthropic's Messages."),
    ):
        functions = {role: f"invar_agents.importers.formats.{name}:{role}" for role in roles}
        yield hookspecs.RecordingReader(name=name.replace("_", "-"), summary=summary, order=order, **functions)


@hookimpl(specname="invar_operations")
def invar_contract_operations() -> Iterator[Operation]:
    home = "invar_agents.contract_commands"
    yield Operation(
        name="agent contract init",
        summary="Write an example contract for an agent.",
        run=f"{home}:init",
        render=f"{home}:render",
        effect=Effect.WRITE,
        is_offered=False,
    )
    yield Operation(
        name="agent contract validate",
        summary="Check that an agent's contract file is well formed. Runs no agent.",
        run=f"{home}:validate",
        effect=Effect.READ,
        is_offered=False,
    )
    yield Operation(
        name="agent generate scenarios",
        summary="Write scenarios, and a test file that runs them, from an agent's contract.",
        run=f"{home}:generate",
        render=f"{home}:render",
        effect=Effect.WRITE,
        is_offered=False,
    )


@hookimpl(specname="invar_operations")
def invar_log_operations() -> Iterator[Operation]:
    yield Operation(
        name="agent check",
        summary="Check recorded runs against a contract or a test. Runs no agent.",
        run="invar_agents.bulk.command:check",
        effect=Effect.EXECUTE,
        is_offered=False,
    )
    yield Operation(
        name="agent generate test",
        summary="Write a regression test from a recorded run that went wrong.",
        run="invar_agents.bulk.generating:generate",
        render="invar_agents.contract_commands:render",
        effect=Effect.EXECUTE,
        is_offered=False,
    )


@hookimpl
def invar_run_watchers() -> Iterator[hookspecs.RunWatcher]:
    yield hookspecs.RunWatcher(
        name="unverified",
        summary="Fails a run whose test collected a failure and never called `verify()`.",
        prepare="invar_agents.unverified:prepare",
        watch="invar_agents.unverified:watch",
    )
    yield hookspecs.RunWatcher(
        name="prices",
        summary="Prices the tokens of a run with the project's own `prices`.",
        prepare="invar_agents.spending.prices:prepare",
        watch="invar_agents.spending.prices:watch",
    )


@hookimpl
def invar_operations() -> Iterator[Operation]:
    for name, run, effect, summary in (
        ("test", "commands:run_tests", Effect.EXECUTE, "Repeat the agent tests and judge them. Runs may cost money."),
        ("bless", "blessing:bless", Effect.EXECUTE, "Run the agent tests, and record the results as the baseline."),
        ("versus", "versus.command:versus", Effect.EXECUTE, "Compare two models or prompts. Runs may cost money."),
        ("compare", "commands:compare", Effect.READ, "Judge the last agent run against the baseline. Runs nothing."),
        ("report", "commands:report", Effect.WRITE, "Show the last agent run's report. Runs nothing."),
    ):
        yield Operation(
            name=f"agent {name}",
            summary=summary,
            run=f"invar_agents.{run}",
            effect=effect,
            people_only=name == "bless",
            is_offered=name == "test" and "invar_agents.commands:is_set_up",
        )
    for name, run, render, summary in (
        ("baseline list", "list_baselines", "show_baselines", "List the agent tests' baselines."),
        ("baseline inspect", "inspect_baseline", "show_baseline", "Show what an agent baseline holds."),
        ("baseline delete", "delete_baseline", "show_written", "Delete an agent baseline."),
        ("baseline export", "export_baseline", "show_written", "Copy the agent baseline in use to a file."),
        ("baseline import", "import_baseline", "show_written", "Make a file the agent baseline."),
        ("history list", "list_history", "show_history", "List past runs of the agent tests."),
        ("history show", "find_entry", "show_entry", "Show one past run of the agent tests."),
        ("config init", "init_config", "show_written", "Write an invarium.json with the defaults."),
    ):
        yield Operation(
            name=f"agent {name}",
            summary=summary,
            run=f"invar_agents.housekeeping:{run}",
            render=f"invar_agents.housekeeping:{render}",
            effect=Effect.WRITE if render == "show_written" else Effect.READ,
            people_only=name in ("baseline delete", "baseline import"),
            is_offered=False,
        )


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="agents", model="invar_agents.settings:AgentSettings", stricter={"*": "any"})


@hookimpl
def invar_check_parts() -> Iterator[CheckPart]:
    yield CheckPart(
        name="agents",
        summary="invar agent test",
        run="invar_agents.commands:as_check_part",
        order=20,
        is_costly=True,
        leaves_data=True,
        needs="an @agent_test function, in a file named test_*.py",
        is_set_up="invar_agents.commands:is_set_up",
    )


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    yield Comparer(
        name="agents",
        summary="Agent tests, with their contracts, baseline and settings. None is run.",
        compare="invar_agents.weakening.comparer:compare",
    )


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "If the project has agent tests, run `invar agent test` after you change a prompt, a tool or a model."
    yield ProtocolPart(name="agents", summary=summary, text="invar_agents.protocol:text", order=30)
