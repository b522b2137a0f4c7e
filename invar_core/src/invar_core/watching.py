"""Which parts of `invar check` a saved file makes it run again."""

from collections.abc import Callable
from fnmatch import fnmatch

from attrs import define, evolve, field

from invar_core.context import Context
from invar_core.descriptors import CheckPart
from invar_core.lazy import resolve
from invar_core.report import Check, Report
from invar_core.vocabulary import Outcome

_NOT_RERUN = "not rerun since files changed, as it may cost money. Type a and Enter to run it"


@define
class Watch:
    """`saved` has the paths, from the root, that changed since the last run. None asks for every part.

    A folder that is moved in or out is one change, with none for its files, so its path ends with a slash.
    """

    saved: tuple[str, ...] | None = None
    runs_costly: bool = True
    has_costly: bool = False
    _reports: dict[str, Report | None] = field(factory=dict)

    def report_of(
        self, part: CheckPart, run: Callable[[CheckPart, Context], Report | None], context: Context
    ) -> Report | None:
        if part.is_costly and not self.runs_costly:
            unknown = Report(checks=(Check(part.name, "part", Outcome.SKIPPED, detail=_NOT_RERUN),))
            earlier = self._reports.get(part.name, unknown)
            if part.is_set_up:
                earlier = (earlier or unknown) if resolve(part.is_set_up)(context) else None
            report = earlier and _outdated(earlier)
        elif part.name not in self._reports or self._affects(part):
            report = self._reports[part.name] = run(part, context)
        else:
            earlier = self._reports[part.name]
            report = earlier and evolve(earlier, checks=tuple(evolve(check, cached=True) for check in earlier.checks))
        self.has_costly |= part.is_costly and report is not None
        return report

    def _affects(self, part: CheckPart) -> bool:
        patterns = (*part.watches, "*/")
        return self.saved is None or any(fnmatch(path.lower(), pattern) for path in self.saved for pattern in patterns)


def _outdated(report: Report) -> Report:
    """What failed still fails, but what held says nothing about the files as they are now."""
    checks = (
        Check(check.subject, check.kind, Outcome.SKIPPED, detail=_NOT_RERUN)
        if check.basis
        else evolve(check, cached=True)
        for check in report.checks
    )
    return Report(checks=tuple(checks), issues=report.issues)
