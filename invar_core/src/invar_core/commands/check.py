"""`invar check`."""

from attrs import frozen

from invar_core.context import Context
from invar_core.descriptors import CheckPart
from invar_core.errors import Interrupted, InvarError, UsageError, describe_exception, nearest
from invar_core.lazy import resolve
from invar_core.parameters import parameter
from invar_core.report import Check, Report
from invar_core.vocabulary import Outcome


@frozen
class CheckRequest:
    only: tuple[str, ...] = parameter("Run only these parts.", default=())
    skip: tuple[str, ...] = parameter("Leave these parts out.", default=())


def run(request: CheckRequest, context: Context) -> Report:
    parts: dict[str, CheckPart] = context.collect("invar_check_parts")
    only, skip = _named(request.only, parts), _named(request.skip, parts)
    reports, skipped = [], []
    for part in sorted(parts.values(), key=lambda part: (part.order, part.name)):
        if part.name in skip or (only and part.name not in only):
            skipped.append(Check(part.name, "part", Outcome.SKIPPED, detail="left out by --only or --skip"))
        elif report := _run_part(part, context):
            reports.append(report)
        elif part.name in only:
            reports.append(_unchecked(part.name, "the project has not set this part up"))
    if not reports:
        reports.append(_unchecked("project", "no part ran; `invar plugins` lists the parts that are installed"))
    return Report.combine([*reports, Report(checks=tuple(skipped))])


def _named(given: tuple[str, ...], parts: dict[str, CheckPart]) -> set[str]:
    names = {name.strip().lower() for each in given for name in each.split(",")}
    for name in sorted(names - set(parts)):
        advice = nearest(name, parts) or f"The installed parts are: {', '.join(parts) or 'none'}."
        raise UsageError(f"There is no part named {name!r}.", advice)
    return names


def _run_part(part: CheckPart, context: Context) -> Report | None:
    try:
        report: Report | None = resolve(part.run)(context)
    except Interrupted:
        raise
    except InvarError as error:
        if error.code == "bad_settings":
            raise
        return _unchecked(part.name, str(error))
    except (Exception, SystemExit) as error:
        return _unchecked(part.name, f"its plugin crashed: {describe_exception(error)}")
    if report and not (report.checks or report.files_checked):
        return Report.combine([report, _unchecked(part.name, "this part checked nothing")])
    return report


def _unchecked(subject: str, reason: str) -> Report:
    return Report(checks=(Check(subject, "part", Outcome.UNCHECKED, detail=reason),))
