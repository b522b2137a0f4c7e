"""An assertion on the SQL that an agent sent to a tool. The gate is another plugin's, so it is called by name."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

from invar_agents import AgentResult, AssertionRecord, ToolCall
from invar_core import Context, InvarError, Kernel, Outcome, Report, Severity, Status

_NAME = "sql_passes_gate"
_GATE = "query validate"
_USUAL_ARGUMENTS = ("sql", "query")


def sql_passes_gate(
    tool: str,
    argument: str | None = None,
    *,
    catalog: str | PathLike[str] | None = None,
    dialect: str | None = None,
    database: str | None = None,
    root: str | PathLike[str] = ".",
) -> Callable[[AgentResult], Iterator[AssertionRecord]]:
    """For `expect(result).satisfies(...)`: the agent called `tool`, and the SQL of each call passes the query gate.

    The SQL is in `argument`. By default that is `sql`, else `query`, else a call's only argument. With a
    `database`, as a URL, the engine prepares it and probes look at the data.
    """
    kernel = Kernel(root)
    options = {"catalog": None if catalog is None else str(Path(catalog)), "dialect": dialect, "database": database}
    # The test names the files, and the agent only the SQL. So a database may be in a temporary folder.
    context = Context(kernel=kernel, base=kernel.root, confined=False)

    def judged(call: ToolCall, label: str) -> AssertionRecord:
        names = [argument] if argument else [*_USUAL_ARGUMENTS, *(call.args if len(call.args) == 1 else ())]
        sql = next((call.args[name] for name in names if name in call.args), None)
        if not isinstance(sql, str):
            given = ", ".join(call.args) or "none"
            return AssertionRecord(_NAME, None, f"{label} has no SQL in {' or '.join(names)}. Its arguments: {given}.")
        try:
            if _GATE not in kernel.operations:
                return AssertionRecord(_NAME, None, "there is no query gate. Install the plugin invar-semantic.")
            return _record(kernel.run(*kernel.prepare_call(_GATE, {"sql": sql, **options}), context), label, sql)
        except InvarError as error:
            return AssertionRecord(_NAME, None, f"the gate could not judge {label}: {error}")

    def assertion(result: AgentResult) -> Iterator[AssertionRecord]:
        calls = [(number, call) for number, call in enumerate(result.tool_calls, 1) if call.name == tool]
        if not result.has_trace:
            yield AssertionRecord(_NAME, None, "no tool calls were recorded. Use an adapter that sees them.")
        elif not calls:
            yield AssertionRecord(
                _NAME, False, f"{tool} was never called, so no SQL was checked.", "missing_required_tool"
            )
        for number, call in calls:
            yield judged(call, f"tool call {number} ({tool})")

    assertion.__name__ = _NAME
    return assertion


def _record(report: Report, label: str, sql: str) -> AssertionRecord:
    if report.status == Status.PASSED:
        return AssertionRecord(_NAME, True, f"the SQL of {label} passes the gate.")
    reasons = [
        " ".join(
            [
                f"{issue.code}: {issue.message.rstrip('.')}.",
                *(remediation.description for remediation in issue.remediations[:1]),
            ]
        )
        for issue in report.issues
        if issue.severity in (Severity.BLOCK, Severity.ACK)
    ]
    reasons += [check.detail for check in report.checks if check.outcome == Outcome.UNCHECKED]
    if report.status == Status.FAILED:
        return AssertionRecord(_NAME, False, "\n".join([f"the gate blocks {label}: {sql}", *reasons]), "query_blocked")
    return AssertionRecord(_NAME, None, "\n".join([f"the gate gave no verdict on {label}: {sql}", *reasons]))
