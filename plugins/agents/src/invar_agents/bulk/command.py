"""`invar agent check`."""

from collections.abc import Iterable, Iterator
from itertools import islice

from attrs import evolve, frozen

from invar_agents.bulk.judging import Batch, Standard, Verdict
from invar_agents.bulk.tally import Tally
from invar_agents.contract_commands import DEFAULT_FILE
from invar_agents.contracts import load_contract, require_valid
from invar_agents.importers.logs import Recorded, recordings_in
from invar_agents.masking import TraceMasker
from invar_agents.settings import valid_jobs
from invar_core import Context, Executor, Job, JobEnd, Report, UsageError, from_plain, parameter, to_plain

_BATCH_RUNS = 100
_BATCH_CHARACTERS = 2**19
_START_SECONDS = 300.0
TEST_HELP = "A test, as FILE::NAME, or a file of them. No agent is run."


def _at_least_one(_request: object, _field: object, value: int) -> None:
    if value < 1:
        raise ValueError(f"must be 1 or more, not {value}")


@frozen(kw_only=True)
class CheckRequest:
    path: str = parameter("A folder or a file of recorded runs.", positional=True)
    contract: str | None = parameter(f"The contract. Default without --test: {DEFAULT_FILE}.", default=None)
    test: str | None = parameter(TEST_HELP, default=None)
    worst: int = parameter("How many of the failed runs to show.", default=10, validator=_at_least_one)
    jobs: int | None = parameter("Processes that check the runs.", default=2, validator=valid_jobs)


def check(request: CheckRequest, context: Context) -> Report:
    if not (path := context.path(request.path)).exists():
        raise UsageError(f"There is no file or folder {request.path}.", "Check the path.", code="bad_path")
    contract = request.contract or (None if request.test else DEFAULT_FILE)
    standard = standard_for(contract, request.test, context)
    recordings = recordings_in(path, context, without=[context.path(name) for name in (contract, DEFAULT_FILE) if name])
    return tallied(recordings, standard, context, request.worst, request.jobs or 1).report(context.relative(path))


def standard_for(contract: str | None, test: str | None, context: Context) -> Standard:
    standard = Standard()
    if contract:
        if not context.path(contract).is_file():
            advice = "Name one with --contract, or a test with --test. `invar agent contract init` writes a contract."
            raise UsageError(f"There is no contract at {contract}.", advice, code="bad_path")
        require_valid(loaded := load_contract(context.path(contract)))
        standard = Standard(loaded.to_dict())
    if test:
        file, _, name = test.partition("::")
        if not context.path(file).is_file():
            raise UsageError(f"There is no file {file}.", "Give the test as FILE::NAME.", code="bad_path")
        import_paths = tuple(map(str, (context.base, context.root, context.root / "src")))
        standard = evolve(standard, file=str(context.path(file)), name=name, import_paths=import_paths)
    return standard


def tallied(recordings: Iterable[Recorded], standard: Standard, context: Context, worst: int, jobs: int) -> Tally:
    """Only a few batches are under way at a time, so the log is read no faster than it is judged."""
    tally = Tally(worst)
    batches = _batches(recordings, standard, worst, tally)
    with context.executor(jobs, name="local") as executor:  # only these workers can be kept off the network
        _require_usable(standard, executor)
        for batch in islice(batches, jobs + 1):
            executor.submit(_batch_job(batch))
        for result in executor.results():
            if result.end == JobEnd.DONE:
                for verdict in result.value:
                    tally.add(from_plain(verdict, Verdict))
            else:
                _find_the_cause(from_plain(result.job.payload, Batch), result.error, executor, tally)
            if not result.job.payload["is_retry"]:
                for batch in islice(batches, 1):
                    executor.submit(_batch_job(batch))
            context.progress(tally.outcomes.total(), tally.outcomes.total(), "runs so far")
    return tally


def _find_the_cause(batch: Batch, error: str, executor: Executor, tally: Tally) -> None:
    """One run may have ended the worker, so each of the batch gets a try of its own."""
    if len(batch.recordings) == 1:
        (only,), cause = batch.recordings, f"the check did not finish: {TraceMasker().text(error)}"
        tally.add(Verdict(batch.first, only.name, "unreadable", reasons=(cause,)))
        return
    for number, recorded in enumerate(batch.recordings, batch.first):
        executor.submit(_batch_job(evolve(batch, first=number, recordings=(recorded,), is_retry=True)))


def _require_usable(standard: Standard, executor: Executor) -> None:
    executor.submit(_job("check_standard", standard, _START_SECONDS))
    for result in executor.results():
        if problem := result.value if result.end == JobEnd.DONE else [result.error, "Correct the test's file."]:
            raise UsageError(*problem, code="bad_test")


def _batches(recordings: Iterable[Recorded], standard: Standard, worst: int, tally: Tally) -> Iterator[Batch]:
    waiting: list[Recorded] = []
    first = size = 0
    for recorded in recordings:
        if recorded.kind == "other":
            tally.leave_out(recorded)
            continue
        waiting.append(recorded)
        size += len(recorded.text)
        if len(waiting) == _BATCH_RUNS or size >= _BATCH_CHARACTERS:
            yield Batch(standard, first, worst, tuple(waiting), tally.failures_to_beat, tally.passed is None)
            first, size, waiting = first + len(waiting), 0, []
    if waiting:
        yield Batch(standard, first, worst, tuple(waiting), tally.failures_to_beat, tally.passed is None)


def _batch_job(batch: Batch) -> Job:
    return _job("judge_batch", batch, _START_SECONDS + batch.standard.timeout)


def _job(function: str, request: object, seconds: float) -> Job:
    home = "invar_agents.bulk.judging"
    return Job(run=f"{home}:{function}", payload=to_plain(request), timeout=seconds, group="logs", preload=(home,))
