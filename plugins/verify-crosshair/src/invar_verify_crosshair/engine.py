"""All use of CrossHair. Its internals change between releases, so the package pins a narrow range.

The search's own condition is run on a recipe whose scalars are symbolic. At each branch on such a value the solver
picks a side that some input can take, so each run follows one path. A path is suspect if the condition was met on it,
or the solver lost its way; the solver then names an input that takes it. If every path was followed and none was
suspect, the exploration is complete, which is a proof where the model of the inputs is exact.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cache
from inspect import Signature
from typing import Any

from attrs import define

from invar_python import OutOfTime, time_limit
from invar_python.search import Choice, Many, OneOf, Recipe, Record, Scalar, Search, Shape, Verdict

# Importing CrossHair switches off deal's and icontract's checks for the whole process, unless it cannot find them.
_hidden = {name: sys.modules.get(name) for name in ("deal", "icontract")}
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    import crosshair.core_and_libs
    import crosshair.pathing_oracle  # noqa: F401 (or every search would import it)
    from crosshair import smt, smt_z3
    from crosshair.core import Exploration, PathOutcome, deep_realize, proxy_for_type
    from crosshair.libimpl.builtinslib import LazyIntSymbolicStr, RealBasedSymbolicFloat, SymbolicBoundedInt
    from crosshair.options import DEFAULT_OPTIONS
    from crosshair.statespace import CallAnalysis, RootNode, StateSpace, VerificationStatus, context_statespace
    from crosshair.tracers import ResumedTracing
    from crosshair.util import NotDeterministic, PathTimeout, UnexploredPath
finally:
    for _name, _module in _hidden.items():
        del sys.modules[_name]
        sys.modules.update({_name: _module} if _module else {})

# A class of letters is a term of a thousand numbers, which CrossHair builds again on every path.
vars(smt).update(int_val=cache(smt.int_val))

# Work is counted, not timed, so that a verdict does not depend on the machine.
_DECISIONS_PER_PATH = 150
_DECISIONS_PER_BUDGETED_PATH = 10
_SOLVER_STEPS = 60_000
_MAX_UNDECIDED_SHARE = 0.05
_PATH_SECONDS = 2.0
_WANTED_VALID = 30
_DECIMALS = tuple(map(Decimal, ("1", "0", "19.99")))


@define
class Explored:
    passed: int = 0
    is_complete: bool = False


def explore(search: Search, propose: Callable[[Recipe, bool], bool]) -> Explored:
    """Offers `propose` the inputs of suspect paths, and of some valid ones, until it returns True."""
    return _Explorer(search).run(propose)


class _Explorer:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._solver = _incremental_solver()
        self._explored = Explored()
        self._recipe: Recipe = None
        self._candidate: tuple[Recipe, bool] | None = None
        self._decisions_left = search.budget.paths * _DECISIONS_PER_BUDGETED_PATH
        self._undecided_left = max(2, search.budget.paths * _MAX_UNDECIDED_SHARE)
        self._has_doubt = False

    def run(self, propose: Callable[[Recipe, bool], bool]) -> Explored:
        budget, root = self._search.budget, RootNode()
        root._random.seed(budget.seed)
        options = DEFAULT_OPTIONS.overlay(
            analysis_kind=(),
            max_iterations=budget.paths,
            max_uninteresting_iterations=budget.paths // 4 + 1,
            per_condition_timeout=budget.solving_seconds,
            per_path_timeout=_PATH_SECONDS,
        )
        exploration = Exploration(options, root, self._begin_path, self._follow_path, self._on_nondeterminism)
        for recipe, is_suspect in exploration:
            if propose(recipe, is_suspect) or self._is_spent():
                return self._explored
        is_confirmed = root.child.get_result().verification_status == VerificationStatus.CONFIRMED
        self._explored.is_complete = exploration.exhausted and is_confirmed and not self._has_doubt
        return self._explored

    def _is_spent(self) -> bool:
        return self._decisions_left <= 0 or self._undecided_left <= 0

    def _begin_path(self) -> Any:
        space = context_statespace()
        self._solver.pop()  # the last path's constraints
        self._solver.push()
        space.solver._solver = self._solver
        check_clock: Callable[[], None] = space.check_timeout

        def check_budget() -> None:
            if len(space.choices_made) > _DECISIONS_PER_PATH and not space.is_detached:
                raise PathTimeout
            check_clock()

        space.check_timeout = check_budget  # type: ignore[method-assign]
        self._recipe = _symbolic(self._search.shape, space)
        # With no arguments of its own, CrossHair has nothing to replay. The search does that.
        return Signature().bind()

    def _follow_path(self, space: StateSpace, _: Any) -> Any:
        if self._recipe is None:  # CrossHair is replaying the path that just ended
            return PathOutcome(CallAnalysis(), candidate=self._candidate)
        status: VerificationStatus | None = VerificationStatus.UNKNOWN
        verdict, recipe, self._recipe = None, self._recipe, None
        try:
            with time_limit(_PATH_SECONDS), ResumedTracing():
                trial = self._search.evaluate(recipe)
            verdict = trial.verdict
            if verdict in (Verdict.PASSED, Verdict.EXCUSED):
                status = VerificationStatus.CONFIRMED
                self._explored.passed += 1
            elif verdict == Verdict.REFUSED:
                # A refusal by exception may be the engine's own fault.
                status, self._has_doubt = None, self._has_doubt or trial.error is not None
        except (UnexploredPath, OutOfTime):
            self._undecided_left -= 1
        except NotDeterministic:
            raise
        except BaseException as error:
            if type(error).__module__.startswith("crosshair"):
                raise
        is_suspect = status == VerificationStatus.UNKNOWN
        self._has_doubt |= is_suspect
        self._decisions_left -= len(space.choices_made)
        self._candidate = None
        if is_suspect or (status and len(self._search.valid) + self._explored.passed <= _WANTED_VALID):
            with suppress(UnexploredPath, NotDeterministic), ResumedTracing():
                space.detach_path()
                self._candidate = (deep_realize(recipe), is_suspect)
        return PathOutcome(
            CallAnalysis(status), candidate=self._candidate, breakout=self._is_spent() and not self._candidate
        )

    def _on_nondeterminism(self, _: Exception) -> Any:
        self._has_doubt = True
        self._undecided_left -= 1
        return PathOutcome(CallAnalysis(), breakout=self._is_spent())


def _incremental_solver() -> Any:
    """CrossHair's own sets z3 up anew for each query, which takes longer than answering most."""
    solver = vars(smt_z3)["z3"].SimpleSolver(smt_z3.ctx)
    solver.set(random_seed=42, rlimit=_SOLVER_STEPS, timeout=int(_PATH_SECONDS / 2 * 1000))
    solver.push()
    return solver


def _symbolic(shape: Shape, space: StateSpace) -> Recipe:
    """A recipe whose scalars are symbolic. Its structure is decided by branching."""
    if isinstance(shape, Choice):
        return _branch(len(shape.values), space)
    if isinstance(shape, OneOf):
        index = _branch(len(shape.members), space)
        return (index, _symbolic(shape.members[index], space))
    if isinstance(shape, Record):
        return tuple(_symbolic(field.shape, space) for field in shape.fields)
    if isinstance(shape, Many):
        most = shape.min_size + max(shape.usual_size // 2 - 1, 1)
        sizes = range(shape.min_size, min(most, most if shape.max_size is None else shape.max_size) + 1)
        return tuple(_symbolic(shape.element, space) for _ in range(sizes[_branch(len(sizes), space)] if sizes else 0))
    return _scalar(shape, space)


def _scalar(shape: Scalar, space: StateSpace) -> Any:
    name = f"value{space.uniq()}"
    if shape.kind is int:
        return SymbolicBoundedInt(name, int, shape.low, shape.high)
    if shape.kind is float:
        # Reals solve fast. Rounding, NaN and the infinities are the sampler's part.
        return RealBasedSymbolicFloat(name, float)
    if shape.kind is Decimal:
        return next(filter(shape.fits, _DECIMALS), shape.simplest())
    if shape.kind is str and shape.min_size == shape.max_size:
        return LazyIntSymbolicStr(
            [SymbolicBoundedInt(f"{name}_{at}", int, 0, sys.maxunicode) for at in range(shape.min_size)]
        )
    return LazyIntSymbolicStr(name) if shape.kind is str else proxy_for_type(shape.kind, name)


def _branch(count: int, space: StateSpace) -> int:
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        is_lower = space.smt_fork(desc="branch", probability_true=(middle - low) / (high - low))
        low, high = (low, middle) if is_lower else (middle, high)
    return low
