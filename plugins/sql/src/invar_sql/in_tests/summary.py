"""What a run of tests amounts to. pytest has no outcome between pass and fail, so the exit code says it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from attrs import define, field

_VIOLATED, _INCOMPLETE = 1, 3
_MAX_NAMED = 3
_NOTHING = (
    "UNCHECKED: no test was checked. Invar finds the connections of Django and SQLAlchemy, and those that fixtures "
    "give. Hand it any other with invariants.watch(connection)."
)


@define
class Result:
    """What one test adds to the summary. It travels on the test's report, as plain data.

    `held` has the invariants that this process checked for the first time, and `absent` why others could not be yet.
    `earlier` has bad rows that no test answers for, and `warnings` those of invariants that do not block.
    """

    is_checked: bool = False
    held: list[str] = field(factory=list)
    absent: dict[str, str] = field(factory=dict)
    unchecked: list[str] = field(factory=list)
    earlier: list[str] = field(factory=list)
    warnings: list[str] = field(factory=list)
    notes: list[str] = field(factory=list)


def summarise(reported: Iterable[tuple[str, dict[str, Any]]]) -> tuple[list[str], int]:
    """The lines to print, and the exit code that the run has if no test failed."""
    results = [(test, Result(**data)) for test, data in reported]

    def grouped(attribute: str) -> Iterable[tuple[str, str]]:
        tests: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for test, result in results:
            for text in getattr(result, attribute):
                tests[text][test] = None
        return ((text, _some(list(named))) for text, named in tests.items())

    held = {name for _, result in results for name in result.held}
    absent = {name: why for _, result in results for name, why in result.absent.items() if name not in held}
    count = sum(result.is_checked for _, result in results)
    earlier = [f"VIOLATED before {tests} began, so no test is blamed:\n{text}\n" for text, tests in grouped("earlier")]
    gaps = [f"UNCHECKED in {tests}: {text}" for text, tests in grouped("unchecked")]
    gaps += [f"UNCHECKED in every test: {name}: {why}" for name, why in absent.items()]
    gaps = gaps or ([] if count else [_NOTHING])
    lines = [
        *earlier,
        *(f"WARNING for {tests}:\n{text}\n" for text, tests in grouped("warnings")),
        *(f"Note on {tests}: {text}" for text, tests in grouped("notes")),
        *gaps,
        f"{len(held):,} invariant{'s' * (len(held) != 1)} checked, in {count:,} of {len(results):,} tests.",
    ]
    return lines, _VIOLATED if earlier else _INCOMPLETE if gaps else 0


def _some(tests: list[str]) -> str:
    more = f" and {len(tests) - _MAX_NAMED:,} more" if len(tests) > _MAX_NAMED else ""
    return ", ".join(tests[:_MAX_NAMED]) + more
