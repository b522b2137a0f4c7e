"""One task for all the selected files. Every guard imports this, so it imports no engine."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, field, frozen, validators

from invar_core import Check, Job, JobEnd, JobResult, Outcome, Report, digest
from invar_python import GuardRun, Task, Zone

KIND = "types"


@frozen(kw_only=True)
class Limits:
    """The key that this plugin adds to `[tool.invar.guard]`."""

    timeout_mypy: float = field(default=900, validator=validators.gt(0))


def plan(run: GuardRun) -> Iterator[Task | Report]:
    project = run.project
    if unparsed := [file for file in project.selected if file.problem]:
        checks = (Check(f.path, KIND, Outcome.UNCHECKED, detail=f"it cannot be parsed: {f.problem}") for f in unparsed)
        yield Report(checks=tuple(checks))
    files = [file for file in project.selected if not file.problem]
    if not files:
        return
    config = _own_settings(project.context.root)
    folder = project.context.cache("mypy", enabled=run.use_cache).folder
    payload = {
        "modules": {path: [file.module, file.import_root] for path, file in project.files.items()},
        "selected": [file.path for file in files],
        "annotated": [file.path for file in files if file.zone in (Zone.CORE, Zone.SHELL)],
        "unparsed": [path for path, file in project.files.items() if file.problem],
        "roots": list(project.import_roots),
        "config": config and project.context.relative(config),
        "cache": folder and project.context.relative(folder),
    }
    # The job adds all else that mypy read or looked for, such as stubs.
    key = digest(config.read_bytes() if config else "", os.environ.get("MYPYPATH", ""), *(f.digest for f in files))
    # It stays beside its cache, and its settings may lie above the project.
    timeout = project.context.settings("guard", Limits).timeout_mypy
    job = Job(run="invar_verify_mypy.checking:run", payload=payload, timeout=timeout, stays_here=True)
    name = "mypy" if len(project.selected) == len(project.files) else "mypy on a selection"
    yield Task(name=name, key=key, kind=KIND, subjects=tuple(file.path for file in files), job=job, recover=_retry)


def _retry(result: JobResult) -> Job | None:
    """A damaged cache can crash mypy. The next job finds that this one did not finish, and empties the cache."""
    payload = result.job.payload
    if result.end == JobEnd.TIMED_OUT or not payload["cache"] or payload.get("is_retry"):
        return None
    return evolve(result.job, payload={**payload, "is_retry": True})


def _own_settings(root: Path) -> Path | None:
    """The file that mypy would read when run in `root`, leaving out those in the user's home settings."""
    for folder in (root, *root.parents):
        if folder == Path.home() and folder != root:
            break
        for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
            if (folder / name).is_file() and _sets_mypy(folder / name):
                return folder / name
        if (folder / ".git").exists() or (folder / ".hg").exists():
            break
    return None


def _sets_mypy(file: Path) -> bool:
    if file.suffix == ".ini":
        return True
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if file.suffix == ".cfg":
        return bool(re.search(r"^\[mypy\]", text, re.MULTILINE))
    try:
        return "mypy" in text and "mypy" in tomllib.loads(text).get("tool", {})
    except tomllib.TOMLDecodeError:
        return True  # mypy will say what is wrong
