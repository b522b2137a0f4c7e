"""Which bad rows are a test's own: those that its database did not have when the test first met it."""

from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve

from invar_core import Issue, Severity
from invar_sql.backend import Rows
from invar_sql.changes import Earlier, compare
from invar_sql.in_tests.checker import Checker, Sight
from invar_sql.in_tests.summary import Result
from invar_sql.problems import Cause, Problem
from invar_sql.reporting import report_of
from invar_sql.running import Observation

_NO_ROWS = Rows((), (), 0)


def bad_rows(sight: Sight) -> Iterator[tuple[Observation, Rows]]:
    return ((seen, seen.result) for seen in sight.values() if isinstance(seen.result, Rows) and seen.result.count)


def still_there(before: Sight, now: Sight) -> Sight:
    """`before`, less the rows that have gone since. A test that makes one of them again is to blame for it."""
    narrowed = dict(before)
    for seen, rows in bad_rows(before):
        later = now[name].result if (name := seen.invariant.name) in now else _NO_ROWS
        if isinstance(later, Rows) and later.count == len(later.rows) and rows.count == len(rows.rows):
            kept = compare(Earlier.of(rows), later).old
            narrowed[name] = evolve(seen, result=evolve(rows, rows=kept, count=len(kept)))
    return narrowed


class Blame:
    """One for a process. It remembers the rows that it has reported, since committed ones outlast their test."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._reported: defaultdict[str, set[str]] = defaultdict(set)
        self._held: set[str] = set()

    def failures(self, before: Sight, now: Sight, excused: set[str], result: Result) -> Iterator[tuple[str, str]]:
        """The name and the rows of each that the test broke. All else that the two sights show goes into `result`."""
        for name, seen in now.items():
            if isinstance(seen.result, Problem):
                if name not in excused:
                    result.unchecked.append(f"{name}: {seen.result.message}".partition("\n")[0])
                continue
            result.is_checked = True
            if name not in self._held:
                self._held.add(name)
                result.held.append(name)
            if not seen.severity:
                continue
            start = before[name].result if name in before else _NO_ROWS
            if isinstance(start, Problem) and start.cause != Cause.ERROR:
                result.unchecked.append(f"{name} has bad rows, which may be older than the test: {start.message}")
                continue
            earlier = Earlier.of(start if isinstance(start, Rows) else _NO_ROWS)
            change = compare(earlier, seen.result)
            # A threshold can also be crossed by a row that is gone.
            if change.new_at_least or (seen.invariant.fail_if and name in before and not before[name].severity):
                self._reported[name] |= set(Earlier.of(evolve(seen.result, rows=change.new)).hashes)
                if name not in excused:
                    text = self._checker.text_of(_issues(seen, earlier))
                    if seen.severity == Severity.BLOCK:
                        yield name, text
                    else:
                        result.warnings.append(text)
            elif change.new_at_most:
                result.unchecked.append(f"{name} had too many bad rows before the test to tell if any is new")

    def note_earlier(self, before: Sight, result: Result) -> None:
        """Rows that were there before the test, unless a test has answered for them or they have been shown."""
        for seen, rows in bad_rows(before):
            invariant, hashes = seen.invariant, set(Earlier.of(rows).hashes)
            if seen.severity and not hashes <= self._reported[invariant.name]:
                self._reported[invariant.name] |= hashes
                text = self._checker.text_of(_issues(seen, None))
                if seen.severity == Severity.BLOCK:
                    result.earlier.append(text)
                else:
                    result.warnings.append(f"These rows were there before it began.\n{text}")

    def note_absent(self, result: Result) -> None:
        absent = self._checker.absent
        result.absent = {name: absent.pop(name) for name in list(absent) if name not in self._held}


def _issues(seen: Observation, earlier: Earlier | None) -> tuple[Issue, ...]:
    return report_of([seen], [earlier] if earlier and earlier.count else None).issues
