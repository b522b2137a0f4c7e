"""One run of one agent test, in this process."""

from __future__ import annotations

import inspect
import linecache
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from attrs import evolve

from invar_agents.assertions import AssertionRecord, BehaviorAssertionError, NotChecked
from invar_agents.cases.dataset import PARAMETER, MissingField, for_one_run
from invar_agents.cases.promptfoo import check_case
from invar_agents.evidence import RATE_LIMITED, unrecorded_attributes, why_cut_short, why_partial
from invar_agents.failures import rate_limit_behind
from invar_agents.hookspecs import Mode
from invar_agents.masking import TraceMasker
from invar_agents.observation import Observation, observing
from invar_agents.plain_asserts import attributes_read, has_plain_assert
from invar_agents.protection import watchers_for
from invar_agents.records import Problem, Run
from invar_agents.result import AgentResult
from invar_agents.spending.prices import add_cost
from invar_agents.spending.spent import Spent
from invar_agents.testing import AgentTest, definition_of
from invar_agents.uncollected import origin_of
from invar_core import (
    Context,
    InvarError,
    Issue,
    Outcome,
    Report,
    Severity,
    Status,
    UsageError,
    describe_exception,
    from_plain,
    reference_to,
    resolve,
)

RETRY_PAUSES = (1.0, 2.0, 4.0)
MAX_PAUSE = 60.0
_NOT_THE_AGENTS_FAULT = ("no_trace", "bad_trace", "plugin_missing", "no_conversation", "no_injection", "blocked_loop")
_CHECKS_NOTHING = "The test checks nothing. Add an assertion, as in `return expect(result).used_tool(…).verify()`."
# Tests whose last run was still rate limited after every retry. Their next runs do not wait all over again.
_out_of_retries: set[str] = set()


class _TimeIsUp(BaseException):
    """Not an Exception, so that an agent's retry loop does not swallow it."""


def prepare_watchers(context: Context, mode: Mode = "live") -> list[dict[str, Any]]:
    """The project's watchers as JSON data for `run_once`. Call it once, before any run. It raises what they raise."""
    return [
        {"name": name, "watch": reference_to(watcher.watch), "data": data}
        for name, watcher in watchers_for(context, mode).items()
        if (data := resolve(watcher.prepare)(context)) is not None
    ]


def run_once(
    function: Callable[..., Any],
    *,
    watchers: Iterable[Mapping[str, Any]] = (),
    arguments: Mapping[str, Any] | None = None,
    timeout: float | None = None,
    wait: Callable[[Awaitable[Any]], Any] | None = None,
    pause: Callable[[float], None] = time.sleep,
    test_id: str = "",
    mode: Mode = "live",
) -> Run:
    """Run a function that `agent_test` marked. Only Ctrl-C and pytest's skip, xfail and exit get out as exceptions.

    `arguments` fills the parameters after the agent's. `timeout` applies unless the test has its own. `wait` runs an
    async test; the default keeps one event loop for the process, since clients that runs share are bound to it.
    A run that a rate limit stopped starts over after a `pause`, unless it had already done wrong.
    """
    watchers, key = list(watchers), origin_of(function)
    pauses = [] if key in _out_of_retries else list(RETRY_PAUSES)
    spent: list[Spent] = []
    spent_on_checks: list[Spent] = []
    while True:
        attempt = _Attempt(function, definition_of(function) or AgentTest(), test_id, mode)
        run = attempt.run(watchers, arguments or {}, timeout, wait or _wait)
        # An attempt that a rate limit stopped has spent what it reported, which may be nothing.
        spent += [part for part in attempt.spent if part.tokens or part.cost or attempt.retry_after is None]
        spent_on_checks += attempt.spent_on_checks
        if mode != "replay":
            run = evolve(run, spent=_total(spent), spent_on_checks=_total(spent_on_checks))
        if attempt.retry_after is None or run.outcome == "failed":
            _out_of_retries.discard(key)
            return run
        if not pauses:
            _out_of_retries.add(key)
            return run
        pause(min(max(pauses.pop(0), attempt.retry_after), MAX_PAUSE))


def _total(parts: list[Spent]) -> Spent | None:
    return from_plain(TraceMasker().data(Spent.total(parts)), Spent) if parts else None


class _Attempt:
    def __init__(self, function: Callable[..., Any], test: AgentTest, test_id: str, mode: Mode) -> None:
        self.function, self.test = function, test
        self.test_id, self.mode = test_id, mode
        self.result: AgentResult | None = None
        self.problems: list[Problem] = []
        self.gaps: list[str] = []
        self.records: list[AssertionRecord] = []
        self.reports: list[Report] = []
        self.line: int | None = None
        self.seconds = 0.0
        self.spent: list[Spent] = []
        self.spent_on_checks: list[Spent] = []
        self.retry_after: float | None = None  # set if a rate limit stopped the run

    def run(
        self,
        watchers: Iterable[Mapping[str, Any]],
        arguments: Mapping[str, Any],
        timeout: float | None,
        wait: Callable[..., Any],
    ) -> Run:
        with observing(self.test_id, self.mode) as observation:
            try:
                with ExitStack() as stack:
                    verdicts = {
                        watcher["name"]: stack.enter_context(resolve(watcher["watch"])(watcher["data"], observation))
                        for watcher in watchers
                    }
                    self.perform(observation, arguments, self.test.timeout or timeout, wait)
                    for name, verdict in verdicts.items():
                        self.take_verdict(name, verdict())
            except Exception as error:
                self.gaps.append(f"A check of the run could not be made: {_cause(error)}")
        self.gaps = self.gaps or observation.unchecked
        if observation.voided:
            self.problems, self.gaps, self.retry_after = [], list(dict.fromkeys(observation.voided)), None
        if not (self.problems or self.gaps) and (doubt := self._why_no_pass(observation, arguments)):
            self.gaps.append(doubt)
        try:
            for keep in () if self.problems or self.gaps else observation.on_pass:
                keep()
        except Exception as error:
            self.gaps.append(_cause(error))
        self.spent_on_checks = observation.spent_on_checks
        return self.record(observation)

    def perform(
        self, observation: Observation, arguments: Mapping[str, Any], limit: float | None, wait: Callable[..., Any]
    ) -> None:
        started, case = time.monotonic(), arguments.get(PARAMETER)
        observation.deadline = started + limit if limit else None
        try:
            with _time_limit(limit):
                self._take_return(self._call(for_one_run(arguments), wait))
        except BaseException as error:
            if _is_for_the_caller(error):
                raise
            self._take_exception(error)
        self.seconds = time.monotonic() - started
        # By the clock, since the signal may be swallowed, or not be available.
        if limit and self.seconds >= limit:
            self.problems = [Problem(f"The run did not finish in {limit:g} s.", "timeout")]
        self.result = self.result or next(reversed(observation.results), None)
        self.spent = observation.spent or _spent_on(observation.results or filter(None, [self.result]))
        if self.test.contract is not None and self.result is not None:
            self._check_contract(self.result)
        if self.test.dataset and self.result is not None:
            self._take_records(check_case(case, self.result, self.test.graders or {}))
        self._excuse_rate_limit([*observation.results, *filter(None, [self.result])])

    def _excuse_rate_limit(self, results: list[AgentResult]) -> None:
        """Of a run that a rate limit stopped, keep only the violations that an assertion saw."""
        if limited := [result for result in results if result.rate_limited]:
            self.retry_after = max(result.retry_after or 0.0 for result in limited)
        if self.retry_after is not None:
            seen = {record.message for record in self.records if record.passed is False}
            self.problems = [problem for problem in self.problems if problem.message in seen]
            self.gaps = [f"Not checked: {RATE_LIMITED}, even after retries. Lower --jobs, or try again later."]

    def _why_no_pass(self, observation: Observation, arguments: Mapping[str, Any]) -> str:
        """Why a run in which nothing went wrong is no evidence all the same."""
        result = self.result or AgentResult("", "")
        if not any(call.success for call in result.tool_calls) and (error := why_cut_short(result)):
            return f"Not checked: {error}"
        is_asserted = any(record.passed is not None for record in (*observation.assertions, *self.records))
        is_checked = is_asserted or any(report.summary.held for report in self.reports)
        unrecorded = unrecorded_attributes(result)
        if is_checked and not (result.gaps or unrecorded):
            return ""
        if has_plain_assert(self.function, arguments):
            if unrecorded and (read := sorted(unrecorded & attributes_read(self.function, arguments))):
                return f"The test reads `{read[0]}`, which the run did not record. Use an adapter that sees it."
            return f"A plain assert may have missed something, since {why_partial(result)}" if result.gaps else ""
        return "" if is_checked else _CHECKS_NOTHING

    def _call(self, arguments: dict[str, Any], wait: Callable[..., Any]) -> Any:
        agent = []
        if self.test.agent_factory and self.test.agent_parameter(self.function):
            made = self.test.agent_factory()
            agent.append(wait(made) if inspect.iscoroutine(made) else made)
        returned = self.function(*agent, **arguments)
        return wait(returned) if inspect.isawaitable(returned) else returned

    def _take_return(self, returned: object) -> None:
        if isinstance(returned, AgentResult):
            self.result = returned
        else:
            kind = "None" if returned is None else type(returned).__name__
            message = f"The test returned {kind}, not an AgentResult. End it with `return expect(…).verify()`."
            self.problems.append(Problem(message, "runtime_error"))

    def _take_exception(self, error: BaseException) -> None:
        file = _file_of(self.function)
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
        self.line = lines[-1] if lines else None
        is_limited, seconds = rate_limit_behind(error)  # it may have been raised outside any adapter
        self.retry_after = (seconds or 0.0) if is_limited else None
        if isinstance(carried := getattr(error, "result", None), AgentResult):
            self.result = carried
        if isinstance(error, NotChecked | BehaviorAssertionError):
            self._take_records(getattr(error, "records", ()))
        is_our_error = isinstance(error, UsageError) and error.code in _NOT_THE_AGENTS_FAULT
        if is_our_error or isinstance(error, NotChecked | MissingField):
            self.gaps = self.gaps or [str(error)]
        elif not self.problems:
            # A bare `assert` has no message outside pytest.
            source = linecache.getline(file, self.line or 0).strip() if not str(error) else ""
            self.problems.append(Problem(f"{describe_exception(error)}: {source}".removesuffix(": "), "runtime_error"))

    def _take_records(self, records: Iterable[AssertionRecord]) -> None:
        for record in records:
            self.records.append(record)
            if record.passed is None:
                self.gaps.append(record.message)
            elif not record.passed:
                self.problems.append(Problem(record.message, record.category or "runtime_error"))

    def _check_contract(self, result: AgentResult) -> None:
        from invar_agents.contracts import check_run

        contract: Any = self.test.contract
        if isinstance(contract, str | Path):
            beside = Path(_file_of(self.function)).parent / contract
            contract = beside if beside.exists() else Path(contract)
        try:
            self._take_records(check_run(contract, result))
        except Exception as error:
            self.gaps.append(f"The contract could not be checked: {error}")

    def take_verdict(self, name: str, report: Report) -> None:
        self.reports.append(report)
        if report.status == Status.FAILED:
            blocking = [
                Problem(issue.message, issue.code) for issue in report.issues if issue.severity == Severity.BLOCK
            ]
            violated = (check for check in report.checks if check.outcome == Outcome.VIOLATED)
            self.problems += blocking or [Problem(f"{check.subject}: {check.detail}", name) for check in violated]
        elif report.status == Status.INCOMPLETE:
            reasons = [
                f"{check.subject}: {check.detail}" for check in report.checks if check.outcome == Outcome.UNCHECKED
            ]
            self.gaps += reasons or [f"The run watcher {name} did not finish its checks."]

    def record(self, observation: Observation) -> Run:
        result = self.result
        if result is None and observation.calls:
            result = AgentResult("", "", tool_calls=observation.calls, metadata={"partial": True})
        seen = {id(assertion) for assertion in observation.assertions}
        records = [*observation.assertions, *(record for record in self.records if id(record) not in seen)]
        warnings = dict.fromkeys(record.warning for record in records if record.warning)
        issues = [Issue("agent_unknown_tool", Severity.WARN, "tool", warning) for warning in warnings]
        issues += [issue for report in self.reports for issue in report.issues]
        masker = TraceMasker()
        trace = masker.data(result) if observation.keeps_trace else None
        return Run(
            outcome="failed" if self.problems else "unchecked" if self.gaps else "passed",
            result=trace,
            assertions=tuple(masker.data(records)),
            problems=tuple(
                Problem(masker.text(str(problem.message)), str(problem.category)) for problem in self.problems
            ),
            gaps=tuple(map(masker.text, self.gaps)),
            issues=tuple(_masked(issue, masker) for issue in issues),
            line=self.line,
            seconds=round(self.seconds, 6),
            mode=self.mode,
        )


def _spent_on(results: Iterable[AgentResult]) -> list[Spent]:
    """For results that came from no adapter."""
    return [Spent.on(add_cost(result)) for result in results]


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InvarError) else describe_exception(error)


def _masked(issue: Issue, masker: TraceMasker) -> Issue:
    return evolve(issue, evidence=masker.data(issue.evidence), message=masker.text(issue.message))


def _file_of(function: Callable[..., Any]) -> str:
    return str(getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", ""))


def _is_for_the_caller(error: BaseException) -> bool:
    pytest = sys.modules.get("pytest")
    outcomes = (pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception) if pytest else ()
    return isinstance(error, (KeyboardInterrupt, *outcomes))


def _wait(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    from invar_agents.adapters.waiting import borrowed_runner

    with borrowed_runner() as runner:
        task = asyncio.ensure_future(awaitable, loop=runner.get_loop())
        try:
            return runner.get_loop().run_until_complete(task)
        finally:
            task.cancel()  # or a test that ran out of time would go on during the next


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    """Interrupt the block, so that its trace is kept and the watchers can clean up."""
    if not (seconds and hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()):
        yield
        return

    def interrupt(*_: object) -> None:
        raise _TimeIsUp

    earlier_handler = signal.signal(signal.SIGALRM, interrupt)
    earlier_timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *earlier_timer)
        signal.signal(signal.SIGALRM, earlier_handler)
