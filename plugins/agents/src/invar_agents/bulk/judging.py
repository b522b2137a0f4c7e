"""What runs in a worker: reading a batch of recordings, and judging each."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, reduce, wraps
from heapq import nsmallest
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from invar_agents import observation
from invar_agents.adapters.base import wait_for
from invar_agents.assertion_chain import Chain, weigh_custom
from invar_agents.assertion_records import AssertionRecord, BehaviorAssertionError, NotChecked
from invar_agents.bulk.labels import LabelledRecords, plain_asserts_of
from invar_agents.bulk.offline import ADVICE, AbsentAgent, go_offline, playback, runs_through_an_adapter
from invar_agents.contracts import AgentContract, check_run, labels_of, load_contract
from invar_agents.importers.logs import Recorded
from invar_agents.jobs import import_file, is_skip
from invar_agents.masking import TraceMasker
from invar_agents.records import Run
from invar_agents.result import AgentResult
from invar_agents.running import run_once
from invar_agents.testing import AgentTest, definition_of
from invar_core import InvarError, UsageError, describe_exception, from_plain, nearest, read_signature, to_plain

_GIVEN = ("result", "record")
Marks = dict[str, bool | None]


@frozen
class Standard:
    """What the runs are held to: a contract's data, the tests in a file, or both. With no `name`, all its tests."""

    contract: dict[str, Any] | None = None
    file: str = ""
    name: str = ""
    import_paths: tuple[str, ...] = ()
    timeout: float = 60.0


@frozen
class Batch:
    """`first` numbers its first recording.

    The `worst` runs come back whole if they fail more assertions than `failures_to_beat`, and so may one that passed.
    """

    standard: Standard
    first: int
    worst: int
    recordings: tuple[Recorded, ...]
    failures_to_beat: int
    wants_a_pass: bool
    is_retry: bool = False


@frozen
class Verdict:
    """`marks` has each assertion that was reached, with None for one that could not be checked."""

    number: int
    name: str
    outcome: str
    marks: dict[str, Any] = field(factory=dict)
    reasons: tuple[str, ...] = ()
    run: dict[str, Any] | None = None

    @property
    def failed(self) -> list[str]:
        return [label for label, mark in self.marks.items() if mark is False]

    @property
    def rank(self) -> tuple[int, int]:
        """The worst run has the lowest."""
        return -len(self.failed), self.number


def check_standard(payload: object) -> list[str]:
    """The cause and the next step if the tests cannot be used, or nothing."""
    try:
        _judges(from_plain(payload, Standard))
    except InvarError as error:
        return [TraceMasker().text(error.message), error.next_step]
    return []


def judge_batch(payload: object) -> Any:
    batch = from_plain(payload, Batch)
    judges = _judges(batch.standard)
    numbered = dict(enumerate(batch.recordings, batch.first))
    verdicts = {number: _verdict(number, recorded, judges, whole=False) for number, recorded in numbered.items()}
    # Masking a trace costs more than judging it, so only the runs that may be shown are judged again in full.
    failed = (one for one in verdicts.values() if one.outcome == "failed" and len(one.failed) > batch.failures_to_beat)
    shown = nsmallest(batch.worst, failed, key=lambda one: one.rank)
    shown += [one for one in verdicts.values() if one.outcome == "passed"][: batch.wants_a_pass]
    for verdict in [*shown, *(one for one in verdicts.values() if one.outcome == "unchecked")]:
        whole = _verdict(verdict.number, numbered[verdict.number], judges, whole=True)
        run = None if verdict.outcome == "unchecked" else whole.run
        verdicts[verdict.number] = evolve(verdict, reasons=whole.reasons, run=run)
    return to_plain(list(verdicts.values()))


def _verdict(number: int, recorded: Recorded, judges: list["_Judge"], *, whole: bool) -> Verdict:
    place = number, recorded.name
    try:
        result, data = recorded.read()
    except UsageError as error:
        cause = error.message.replace("The data", "it", 1)
        return Verdict(*place, "unreadable", reasons=(TraceMasker().text(cause),))
    judged = [judge(result, data, whole=whole) for judge in judges]
    runs = [run for run, _ in judged]
    run = min(runs, key=lambda run: ("failed", "unchecked", "passed").index(run.outcome))
    run = evolve(run, problems=tuple(problem for one in runs for problem in one.problems))
    reasons = [problem.message for problem in run.problems] or run.gaps
    marks = {label: mark for _, found in judged for label, mark in found.items()}
    if not whole:
        return Verdict(*place, run.outcome, marks)
    return Verdict(*place, run.outcome, marks, tuple(dict.fromkeys(reasons)), run.to_dict())


def _judges(standard: Standard) -> list["_Judge"]:
    judges = []
    if standard.contract is not None:
        judges.append(_Judge(None, AgentContract.from_dict(standard.contract), "", standard.timeout))
    tests = _tests(standard.file, standard.name, standard.import_paths) if standard.file else {}
    for name, test in tests.items():
        contract: Any = (definition_of(test) or AgentTest()).contract
        if isinstance(contract, str | Path):
            beside = Path(standard.file).parent / contract
            contract = load_contract(beside if beside.exists() else contract)
        judges.append(_Judge(test, contract, f"{name}: " * (len(tests) > 1), standard.timeout))
    return judges


@cache
def _tests(file: str, name: str, import_paths: tuple[str, ...]) -> dict[str, Callable[..., Any]]:
    go_offline()
    try:
        module = import_file(Path(file), import_paths)
    except BaseException as error:
        advice = f"It is imported with no network and no writes. {ADVICE} Keep it in a file of its own."
        raise UsageError(f"{Path(file).name} cannot be loaded: {describe_exception(error)}.", advice) from None
    if name:
        try:
            *classes, last = name.split("::")
            owner: Any = reduce(getattr, classes, module)
            tests = {name: getattr(owner() if classes else owner, last)}
        except AttributeError:
            advice = nearest(name, vars(module)) or "Check the name."
            raise UsageError(f"{Path(file).name} has no {name}.", advice) from None
    else:
        tests = {key: value for key, value in vars(module).items() if _is_test(key, value, module.__name__)}
    if not tests:
        raise UsageError(f"{Path(file).name} has no agent test, and no function that takes `result`.", ADVICE)
    for key, test in tests.items():
        _require_usable(key, test)
    return tests


def _is_test(name: str, value: Any, module: str) -> bool:
    is_own = inspect.isfunction(value) and value.__module__ == module and not name.startswith("_")
    return bool(definition_of(value) or (is_own and _needed(value) in (["result"], list(_GIVEN))))


def _needed(test: Callable[..., Any]) -> list[str]:
    """The parameters that have to be filled, apart from the agent's."""
    agent = (definition_of(test) or AgentTest()).agent_parameter(test)
    return [
        parameter.name
        for parameter in read_signature(test).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and parameter.name != agent
    ]


def _require_usable(name: str, test: Any) -> None:
    if not inspect.isroutine(test):
        raise UsageError(f"{name} is not a function.", ADVICE)
    needed = _needed(test)
    if unfilled := [parameter for parameter in needed if parameter not in _GIVEN]:
        raise UsageError(f"A recording cannot give {name} its {', '.join(unfilled)}.", ADVICE)
    if not (needed or (definition_of(test) or AgentTest()).agent_parameter(test) or runs_through_an_adapter(test)):
        raise UsageError(f"{name} makes its own agent and uses no adapter, so the agent would really run.", ADVICE)


class _Judge:
    """One test, or a contract alone. The verdict on a recording is reached as that on a live run is."""

    def __init__(self, test: Callable[..., Any] | None, contract: AgentContract | None, prefix: str, limit: float):
        self._test, self._contract, self._prefix, self._limit = test, contract, prefix, limit
        self._needed = _needed(test) if test else []
        self._agent = [AbsentAgent()] if test and (definition_of(test) or AgentTest()).agent_parameter(test) else []

    def __call__(self, result: AgentResult, data: object, *, whole: bool) -> tuple[Run, Marks]:
        marks: Marks = {}
        ended: list[BaseException | None] = []

        def attempt() -> AgentResult:
            if seen := observation.current():
                seen.keeps_trace = whole
            observation.agent_finished(result)
            records = self._check_contract(result, marks)
            try:
                records += self._run_test(result, data, marks)
                ended.append(None)
            except (BehaviorAssertionError, NotChecked) as error:
                records += error.records + self._reach_the_rest(result, data, marks)
            except AssertionError as error:
                ended.append(error)
                raise
            if failed := [record for record in records if record.passed is False]:
                raise BehaviorAssertionError(failed, result)
            if unchecked := [record for record in records if record.passed is None]:
                raise NotChecked(unchecked, result)
            return result

        # With the test's source, in which plain asserts are looked for, but not its `agent_factory`.
        function = wraps(self._test, updated=())(attempt) if self._test else attempt
        run = run_once(function, timeout=self._limit, pause=lambda _: None)
        for lines, label in plain_asserts_of(self._test) if self._test and ended else ():
            if ended[0] is None or (run.line or 0) >= lines.start:
                has_failed = ended[0] is not None and run.line in lines
                marks[label] = False if has_failed else None if run.outcome == "unchecked" else True
        if run.outcome == "failed" and False not in marks.values():
            marks["the test's other code"] = False
        return run, {self._prefix + label: mark for label, mark in marks.items()}

    def _check_contract(self, result: AgentResult, marks: Marks) -> list[AssertionRecord]:
        if self._contract is None:
            return []
        records = check_run(self._contract, result)
        _mark(marks, labels_of(self._contract), records)
        for record in records:
            observation.assertion_made(record)
        return records

    def _run_test(self, result: AgentResult, data: object, marks: Marks) -> list[AssertionRecord]:
        """Gives what the test collected and never verified."""
        if self._test is None or (seen := observation.current()) is None:
            return []
        before, records = seen.assertions, LabelledRecords()
        seen.assertions, playback.result, playback.uses = records, result, 0
        given = dict(zip(_GIVEN, (result, data), strict=True))
        try:
            returned = self._test(*self._agent, **{name: given[name] for name in self._needed})
            returned = wait_for(returned) if inspect.isawaitable(returned) else returned
        except (AssertionError, NotChecked):
            if self._judged_it(result, seen):
                raise
        except BaseException as error:
            if not (isinstance(error, Exception | SystemExit) or is_skip(error)):
                raise
            # The test is at fault, not the run.
            raise _not_checked(f"the test raised {describe_exception(error)}", result) from None
        finally:
            seen.assertions = before + records
            _mark(marks, records.labels, records)
        if not self._judged_it(result, seen):
            marks.clear()
            raise _not_checked(f"the test judged a result of its own making, not the recording. {ADVICE}", result)
        if isinstance(returned, bool):
            record = AssertionRecord(self._test.__name__, returned, f"{self._test.__name__} gave {returned}")
            observation.assertion_made(record := weigh_custom(record, result))
            _mark(marks, [f"{self._test.__name__}()"], [record])
            return [record]
        return [record for chain in seen.expectations for record in chain.unverified]

    def _judged_it(self, result: AgentResult, seen: observation.Observation) -> bool:
        """A test that builds its result from the agent's raw output would pass on an empty one."""
        return bool(self._needed) or (playback.uses > 0 and all(other is result for other in seen.results))

    def _reach_the_rest(self, result: AgentResult, data: object, marks: Marks) -> list[AssertionRecord]:
        """A test stops at its first failure. Run it again without stopping, so that every assertion has a rate."""
        later: Marks = {}
        with observation.observing() as seen, _never_raising(), suppress(Exception):
            self._run_test(result, data, later)
        marks |= {label: mark for label, mark in later.items() if label not in marks}
        return [record for record in seen.assertions if record.passed is False]


@contextmanager
def _never_raising() -> Iterator[None]:
    verify = Chain.verify
    Chain.verify = lambda self: self._whole  # type: ignore[method-assign]
    try:
        yield
    finally:
        Chain.verify = verify  # type: ignore[method-assign]


def _mark(marks: Marks, labels: Iterable[str], records: Iterable[AssertionRecord]) -> None:
    """An assertion in a loop counts once, by its worst outcome."""
    for label, record in zip(labels, records, strict=True):
        marks[label] = min(marks.get(label, True), record.passed, key=(False, None, True).index)


def _not_checked(cause: str, result: AgentResult) -> NotChecked:
    return NotChecked(AssertionRecord("test", None, f"not checked: {cause}"), result)
