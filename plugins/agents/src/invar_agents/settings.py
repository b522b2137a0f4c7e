"""`[tool.invar.agents]`."""

from typing import Any

from attrs import field, frozen
from attrs.validators import and_, ge, gt, le, lt, optional

MAX_RUNS = 10_000
RUNS_TO_COMPARE = 5

valid_runs: Any = optional(and_(ge(1), le(MAX_RUNS)))
valid_max_runs: Any = optional(and_(ge(1), le(1000)))
valid_jobs: Any = optional(and_(ge(1), le(256)))
valid_timeout: Any = optional(and_(gt(0.0), le(86_400.0)))
valid_margin: Any = optional(and_(ge(1.0), lt(100.0)))
valid_budget: Any = optional(and_(gt(0), lt(10**15)))
_valid_limit = optional(ge(0.0))


@frozen(kw_only=True)
class DriftLimits:
    """How far a test may move from its baseline. What has no limit is only reported."""

    steps_percent: float | None = field(default=None, validator=_valid_limit)
    latency_percent: float | None = field(default=None, validator=_valid_limit)
    cost_percent: float | None = field(default=None, validator=_valid_limit)
    tool_coverage_points: float | None = field(default=None, validator=_valid_limit)
    keep_main_path: bool = False

    def __bool__(self) -> bool:
        return self != DriftLimits()


@frozen(kw_only=True)
class Price:
    """US dollars for a million tokens. Cached tokens cost as much as other input unless they have a price."""

    input: float = field(validator=ge(0.0))
    output: float = field(validator=ge(0.0))
    cache_read: float | None = field(default=None, validator=_valid_limit)
    cache_write: float | None = field(default=None, validator=_valid_limit)


@frozen(kw_only=True)
class AgentSettings:
    """None leaves a choice to `invarium.json`, or to the suite's size."""

    path: str | None = None
    runs: int | None = field(default=None, validator=valid_runs)
    fail_on_regression: bool | None = None
    replay_in_check: bool = False
    baseline_runs: int | None = field(default=None, validator=valid_runs)
    max_runs: int = field(default=60, validator=valid_max_runs)
    margin: float | None = field(default=None, validator=valid_margin)
    suite_margin: float | None = field(default=None, validator=valid_margin)
    timeout: float = field(default=300.0, validator=valid_timeout)
    jobs: int = field(default=1, validator=valid_jobs)
    budget: float | None = field(default=None, validator=valid_budget)
    token_budget: int | None = field(default=None, validator=valid_budget)
    prices: dict[str, Price] = field(factory=dict)
    drift: DriftLimits = field(factory=DriftLimits)
