"""What the audit asks of its two jobs, and gets back. The guard's process imports this, so it imports no engine.

An arc or a branch is a line and where it went from there. A negative line is the way out of the function.
"""

from attrs import frozen

from invar_python import SearchRequest
from invar_verify_strength.requests import HeldContract, HeldDoctest

KIND = "coverage"


@frozen(kw_only=True)
class TraceRequest:
    search: SearchRequest
    contracts: list[HeldContract]
    invariants: list[HeldContract]
    doctests: list[HeldDoctest]
    doctest_flags: list[str]
    doctest_seconds: float


@frozen
class Trace:
    """The `arcs` that were taken in any file of the project, and by name what kept a function from being measured."""

    arcs: dict[str, list[tuple[int, ...]]]
    problems: dict[str, str]


@frozen
class AnalysisRequest:
    """`functions` holds each one's line by its name. The answer holds its `Reach`."""

    path: str
    arcs: list[tuple[int, ...]]
    functions: dict[str, int]


@frozen
class Reach:
    executed_lines: list[int]
    missing_lines: list[int]
    executed_branches: list[list[int]]
    missing_branches: list[list[int]]
