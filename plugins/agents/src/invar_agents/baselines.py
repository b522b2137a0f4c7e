"""The accepted results that later runs are compared with."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from invar_agents.documents import INVARIUM_FOLDER, OUR_FOLDER, read_document, write_document
from invar_agents.summaries import Summary
from invar_core import Context, UsageError

_FOLDERS_OF_AN_ABSOLUTE_PATH = re.compile(r"(?<![\w.:/\\-])(?:[A-Za-z]:\\+|/)(?:[^\s/\\'\"]+[/\\]+)+")


@frozen(kw_only=True)
class Baseline:
    """Ours holds all of a project's tests. invarium's holds one folder's, and `suite_id` is that folder."""

    reports: tuple[Summary, ...]
    suite_id: str | None = None
    is_replay: bool = False

    def matched(self, test_ids: Sequence[str], root: Path) -> dict[str, Summary]:
        """Each test's entry. One that has no file, or whose file is gone, goes to the only test of that name."""
        usable = [report for report in self.reports if report.tally.runs]
        by_id = {report.test_id: report for report in usable}
        matches = {test_id: by_id[test_id] for test_id in test_ids if test_id in by_id}
        strays = [report for report in usable if not (report.test_id and (root / file_of(report.test_id)).exists())]
        by_name = {_name_of(stray.key): stray for stray in strays}
        stray_names, test_names = Counter(_name_of(stray.key) for stray in strays), Counter(map(_name_of, test_ids))
        for test_id in test_ids:
            if stray_names[name := _name_of(test_id)] == test_names[name] == 1:
                matches.setdefault(test_id, by_name[name])
        return matches


def edited_cases(summaries: Iterable[Summary], before: Mapping[str, Summary]) -> list[str]:
    """A note, if there are any. They are still compared: what was edited may be the very prompt that is on trial."""
    pairs = ((now, before[now.key]) for now in summaries if now.key in before)
    names = [now.test_name for now, then in pairs if then.fingerprint not in ("", now.fingerprint)]
    return [f"Edited since the baseline, and still compared with it: {some_of(names)}"] if names else []


def some_of(names: Sequence[str], limit: int = 20) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if names[limit:] else "")


def file_of(test_id: str) -> str:
    return test_id.partition("::")[0]


def _name_of(key: str) -> str:
    return key.partition("::")[2] or key


def own_file(context: Context) -> Path:
    return context.root / OUR_FOLDER / "baselines" / "latest.json"


def stored_files(context: Context) -> list[Path]:
    folders = (context.root / folder / "baselines" for folder in (OUR_FOLDER, INVARIUM_FOLDER))
    return [file for folder in folders for file in sorted(folder.glob("*.json"))]


def find_baseline(context: Context, tests: Path) -> Path | None:
    """Ours, or else invarium's for the folder whose path ends most like that of the tests."""
    if own_file(context).exists():
        return own_file(context)
    parts = (tests if tests.is_dir() else tests.parent).parts

    def fit(file: Path) -> tuple[int, bool]:
        theirs = re.split(r"[/\\]", load_baseline(file).suite_id or "")
        pairs = enumerate(zip(reversed(theirs), reversed(parts), strict=False))
        return next((index for index, (one, other) in pairs if one != other), len(theirs)), file.stem == "latest"

    folders = (folder / INVARIUM_FOLDER / "baselines" for folder in (context.base, context.root))
    return max((file for folder in folders for file in sorted(folder.glob("*.json"))), key=fit, default=None)


def load_baseline(file: Path) -> Baseline:
    if not file.is_file():
        raise UsageError(f"There is no baseline {file}.", "`invar agent baseline list` shows them.", code="bad_path")
    if (baseline := read_document(file, Baseline)).is_replay:
        raise UsageError(f"{file} is the report of a replay.", "Only live runs make a baseline.", code="replay")
    return baseline


def save_baseline(file: Path, reports: Iterable[Summary], root: Path) -> None:
    """In a fixed order, and with nothing of this machine in it, so that it can be committed."""

    def portable(reason: str) -> str:
        inside = reason.replace(f"{root}/", "") if root != root.parent else reason
        return _FOLDERS_OF_AN_ABSOLUTE_PATH.sub("…/", inside)

    entries = (evolve(report, failure_reasons=tuple(map(portable, report.failure_reasons))) for report in reports)
    ordered = sorted(entries, key=lambda report: report.key)
    write_document(file, {"suite_id": ".", "reports": [report.to_dict() for report in ordered]})
