"""Stopping a command's runs before they cost more than the user allows."""

from collections import deque
from collections.abc import Callable, Iterator

from attrs import define, field

from invar_agents.records import Run
from invar_agents.settings import AgentSettings
from invar_agents.spending.spent import UNKNOWN, Spent
from invar_core import Executor, Job, JobEnd, JobResult

_BLIND_RUNS = 3
_ROUNDING = 1 + 1e-9


def dollars(amount: float) -> str:
    """
    >>> dollars(0.0000213), dollars(12.5), dollars(0)
    ('$0.0000213', '$12.50', '$0.00')
    """
    return (
        f"${amount:,.2f}" if amount >= 1 or not amount else f"${float(f'{amount:.3g}'):.12f}".rstrip("0").ljust(5, "0")
    )


@define
class _Meter:
    """One limit. `used` is what is known, and `measured` holds the runs of which all is known."""

    limit: float | None
    used: float = 0.0
    measured: int = 0
    measured_use: float = 0.0
    broken_off: int = 0

    def add(self, use: float, *, is_whole: bool, broke_off: bool) -> None:
        self.used += use
        self.measured += is_whole
        self.measured_use += use * is_whole
        self.broken_off += broke_off and not is_whole

    def allows(self, more_runs: int) -> bool:
        """Runs to come, and those that broke off before they could report, are taken to use as much as the average."""
        if self.limit is None:
            return True
        average = self.measured_use / self.measured if self.measured else 0.0
        return self.used < self.limit and self.used + (more_runs + self.broken_off) * average <= self.limit * _ROUNDING


@define
class Budget:
    """Counts what the runs spend, and says whether another may start. Once it has stopped, it stays so.

    A run starts only if it, and those under way, are expected to fit. Until one run has been measured there is no such
    expectation, so they go one at a time. Each run must be measured by at least one of the limits that are set.
    """

    _money: _Meter
    _tokens: _Meter
    _is_shared: bool
    spent: Spent = field(factory=Spent)
    runs: int = 0
    why_stopped: str = ""
    _is_measured: bool = False

    @classmethod
    def of(cls, settings: AgentSettings, *, shares: int = 1) -> "Budget":
        """One of so many equal `shares`, for processes that cannot see each other's spending."""
        money, tokens = (_Meter(limit and limit / shares) for limit in (settings.budget, settings.token_budget))
        return cls(money, tokens, shares > 1)

    @property
    def is_set(self) -> bool:
        return self._money.limit is not None or self._tokens.limit is not None

    def allows(self, under_way: int = 0) -> bool:
        """Whether one more run may start now. With none under way, a refusal is final."""
        if self.why_stopped or (under_way and self.is_set and not self._is_measured):
            return False
        full = [meter for meter in (self._money, self._tokens) if not meter.allows(under_way + 1)]
        if full and not under_way:
            key = "budget" if full[0] is self._money else "token_budget"
            name, used = self._name(full[0]), self._shown(full[0], full[0].used)
            self.why_stopped = f"{name} allows no more runs: {used} spent. Raise `{key}`, or run less."
        return not full

    def add(self, run: Run | None) -> None:
        """`run` is None if its process was lost."""
        spent = Spent.total([run.spent or UNKNOWN, run.spent_on_checks or Spent()]) if run else UNKNOWN
        broke_off = run is None or run.result is None or run.is_partial or bool(run.result.get("errors"))
        self.runs, self.spent = self.runs + 1, Spent.total([self.spent, spent])
        meters = (self._money, spent.cost, spent.is_priced), (self._tokens, spent.tokens, spent.is_counted)
        for meter, use, is_whole in meters:
            meter.add(use, is_whole=is_whole, broke_off=broke_off)
        if any(is_whole and meter.limit is not None for meter, _, is_whole in meters):
            self._is_measured = True
        elif self.is_set and (
            not broke_off or spent.unpriced_models or (not self._is_measured and self.runs >= _BLIND_RUNS)
        ):
            self.why_stopped = self.why_stopped or f"The budget cannot be enforced, so the runs stopped. {self._gap()}"

    def run(self, perform: Callable[[], Run]) -> Run:
        if not self.allows():
            return self.not_run()
        self.add(run := perform())
        return run

    def not_run(self) -> Run:
        return Run(outcome="unchecked", gaps=(self.why_stopped,))

    def notes(self) -> tuple[str, ...]:
        """What was spent, and what the limits did not see."""
        if not self.runs:
            return ()
        spent = self.spent
        figures = [f"{self.runs} run{'s' * (self.runs != 1)}"]
        figures += [f"{'at least ' * (not spent.is_counted)}{spent.tokens:,} tokens"] if spent.tokens else []
        figures += [f"{'at least ' * (not spent.is_priced)}{dollars(spent.cost)}"] if spent.cost else []
        return f"Spent {', '.join(figures)}.", *self.warnings()

    def warnings(self) -> Iterator[str]:
        for meter in (self._money, self._tokens):
            if meter.limit is None:
                continue
            name = self._name(meter)
            if meter.used > meter.limit * _ROUNDING:
                yield f"{name} was exceeded, since a run that has started is not stopped."
            if unseen := self.runs - meter.measured:
                yield f"{name} could not be enforced on {unseen} of {self.runs} runs. {self._gap()}"

    def _gap(self) -> str:
        if self._money.limit is not None and self.spent.unpriced_models:
            advice = ", or set `token_budget`" if self._tokens.limit is None else ""
            return f"No price is known for {', '.join(self.spent.unpriced_models)}: add it to `prices`{advice}."
        return "A run did not report what it spent. Have the agent give its `usage`, or its `cost` and tokens."

    def _name(self, meter: _Meter) -> str:
        whose = "This worker's budget" if self._is_shared else "The budget"
        return f"{whose} of {self._shown(meter, meter.limit or 0)}"

    def _shown(self, meter: _Meter, figure: float) -> str:
        return dollars(figure) if meter is self._money else f"{figure:,.0f} tokens"


class WithinBudget:
    """An executor for runs. It holds them back until the budget allows them, and answers the rest as unchecked."""

    def __init__(self, executor: Executor, budget: Budget, at_once: int) -> None:
        self._executor, self._budget, self._at_once = executor, budget, at_once
        self._waiting: deque[Job] = deque()
        self._under_way = 0

    def submit(self, job: Job) -> None:
        self._waiting.append(job)

    def results(self) -> Iterator[JobResult]:
        while self._waiting:
            self._start()
            for result in self._executor.results() if self._under_way else ():
                self._under_way -= 1
                self._budget.add(Run.from_dict(result.value) if result.end == JobEnd.DONE else None)
                yield result
                self._start()
            while self._waiting and self._budget.why_stopped:
                yield JobResult(job=self._waiting.popleft(), end=JobEnd.DONE, value=self._budget.not_run().to_dict())

    def close(self) -> None:
        self._executor.close()

    def _start(self) -> None:
        while self._waiting and (
            not self._budget.is_set or (self._under_way < self._at_once and self._budget.allows(self._under_way))
        ):
            self._executor.submit(self._waiting.popleft())
            self._under_way += 1
