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


def bad_rows(sight: Sight) -> Iterator[tuple[Observation, Rows]]:
    for seen in sight.values():
        if isinstance(seen.result, Rows) and seen.result.count and not _wants_rows(seen):
            yield seen, seen.result


def worst(sights: list[Sight]) -> Sight:
    """For each invariant, the view with the most bad rows. An old transaction may not show what was committed since."""
    found = [seen for sight in sights for seen, _ in bad_rows(sight)]
    found.sort(key=lambda seen: seen.result.count if isinstance(seen.result, Rows) else 0)
    return next(iter(sights), {}) | {seen.invariant.name: seen for seen in found}


def still_there(before: Sight, now: Sight) -> Sight:
    """`before`, less the rows that have gone since. A test that makes one of them again is to blame for it."""
    narrowed = dict(before)
    for seen, rows in bad_rows(before):
        if (later := now.get(name := seen.invariant.name)) is None:
            del narrowed[name]
        elif isinstance(found := later.result, Rows) and found.count + rows.count == len(found.rows) + len(rows.rows):
            kept = compare(Earlier.of(rows), found).old
            measured = seen.measured if later.severity else later.measured
            narrowed[name] = evolve(seen, result=evolve(rows, rows=kept, count=len(kept)), measured=measured)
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
            if seen.severity and self._is_to_blame(before.get(name), seen, seen.result, result) and name not in excused:
                start = before[name].result if name in before and not _wants_rows(seen) else None
                text = self._checker.text_of(_issues(seen, Earlier.of(start) if isinstance(start, Rows) else None))
                if seen.severity == Severity.BLOCK:
                    yield name, text
                else:
                    result.warnings.append(text)

    def _is_to_blame(self, start: Observation | None, seen: Observation, rows: Rows, result: Result) -> bool:
        """For a violation. Its table or column may not have been there at the `start`."""
        name, found = seen.invariant.name, start.result if start else None
        if isinstance(found, Problem) and found.cause != Cause.ERROR:
            result.unchecked.append(f"{name} is violated, and may have been before the test: {found.message}")
            return False
        if not (start and isinstance(found, Rows) and start.severity in (seen.severity, Severity.BLOCK)):
            self._reported[name] |= _marks(seen, rows)
            return True
        if _wants_rows(seen):
            self._note(seen, rows, result)
            return False
        change = compare(Earlier.of(found), rows)
        if change.new_at_most and not change.new_at_least:
            result.unchecked.append(f"{name} had too many bad rows before the test to tell if any is new")
        self._reported[name] |= _marks(seen, evolve(rows, rows=change.new))
        return bool(change.new_at_least)

    def note_earlier(self, before: Sight, result: Result) -> None:
        for seen, rows in bad_rows(before):
            self._note(seen, rows, result)

    def _note(self, seen: Observation, rows: Rows, result: Result) -> None:
        """A violation from before the test, unless a test has answered for it or it has been shown."""
        if seen.severity and not (marks := _marks(seen, rows)) <= self._reported[seen.invariant.name]:
            self._reported[seen.invariant.name] |= marks
            text = self._checker.text_of(_issues(seen, None))
            if seen.severity == Severity.BLOCK:
                result.earlier.append(text)
            else:
                result.warnings.append(f"It was so before the test began.\n{text}")

    def note_absent(self, result: Result) -> None:
        absent = self._checker.absent
        result.absent = {name: absent.pop(name) for name in list(absent) if name not in self._held}


def _wants_rows(seen: Observation) -> bool:
    """As with `fail_if: "< 1"`. Its rows are not bad ones, so only the test that made it fail is to blame."""
    return seen.invariant.severity_at(0) is not None


def _marks(seen: Observation, rows: Rows) -> set[str]:
    return {"too few"} if _wants_rows(seen) else set(Earlier.of(rows).hashes)


def _issues(seen: Observation, earlier: Earlier | None) -> tuple[Issue, ...]:
    return report_of([seen], [earlier] if earlier and earlier.count else None).issues
