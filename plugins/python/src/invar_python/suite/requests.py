"""What the guard asks of the project's tests. The guard's own process imports this, so it imports no engine."""

from enum import StrEnum

from attrs import field, frozen

from invar_python.jobs import ModuleAddress

TEST_NOTE = "test"
"""A test is running. The detail is its id."""


class TestOutcome(StrEnum):
    __test__ = False  # for pytest, in a plugin author's tests

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    STOPPED = "stopped"
    TIMED_OUT = "timed_out"
    NOT_COLLECTED = "not_collected"


@frozen
class TestResult:
    """`detail` says why it did not pass. `reached` has the subjects of the watched functions that it called."""

    __test__ = False

    outcome: TestOutcome
    detail: str = ""
    reached: tuple[str, ...] = ()


@frozen(kw_only=True)
class TestSelection:
    """Tests for a worker to run, with the address of their `runner`.

    Each of `names` is a file, or an id such as "tests/test_tax.py::TestVat::test_half" with or without its parameters.
    """

    __test__ = False

    runner: str
    names: tuple[str, ...]
    test_seconds: float
    import_seconds: float

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(name.partition("::")[0] for name in self.names))


@frozen(kw_only=True)
class Recording:
    """How the tests reach one function. `calls` returned and `refused` raised; both suit `SearchRequest.recorded`.

    `tests` are the ids of those that reached it and passed, and `failing` of those that failed. `problem` says what
    kept another from passing.
    """

    calls: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    problem: str = ""


@frozen(kw_only=True)
class SuiteRequest:
    """Run tests on the code of a `commit`, or on today's, and watch the functions that are `subjects`.

    The tests that mention `words` of a lower rank run first. A job that `records` stops once it has enough calls.
    `lost` has the results of the tests that ended or hung an earlier worker. `sources` are imported in place of the
    files at their paths.
    """

    module: ModuleAddress
    selection: TestSelection
    subjects: tuple[str, ...]
    commit: str | None
    seconds: float
    records: bool = False
    words: dict[str, int] = field(factory=dict)
    lost: dict[str, TestResult] = field(factory=dict)
    sources: dict[str, str] = field(factory=dict)


@frozen(kw_only=True)
class SuiteReply:
    """`results` are by test, and `calls` and `refused` by subject."""

    results: dict[str, TestResult]
    calls: dict[str, list[str]] = field(factory=dict)
    refused: dict[str, list[str]] = field(factory=dict)
