"""Importing a project's module, and recording which of the project's files that and later calls read."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Issue, Outcome, Report, describe_exception, from_plain, resolve, to_plain
from invar_core.workers import leave_note, retire_worker
from invar_python.confinement.journal import Entry
from invar_python.confinement.ownership import is_project_file, project_path, spellings
from invar_python.confinement.preparing import PREPARED, Prepared, folder_kept
from invar_python.confinement.sandbox import SANDBOX, Protection
from invar_python.confinement.usage import USAGE
from invar_python.confinement.watchdog import OutOfTime, time_limit
from invar_python.jobs import Findings, ModuleAddress
from invar_python.notes import EVERY_VARIABLE, IMPORTING

_IMPORT_BACKSTOP = 6
_MAX_INPUTS = 20_000

_loaded: dict[str, "ModuleType | ImportFailure"] = {}


class ImportFailure(Exception):
    """The module could not be imported. The text says why, where, and what to do."""

    def __init__(self, message: str, place: str = "") -> None:
        super().__init__(message)
        self.place = place


def load_module(address: ModuleAddress | dict[str, Any]) -> ModuleType:
    """Import the module at `GuardRun.module_address`, once for each worker. Raises `ImportFailure`.

    The first call confines the worker for good. The project's set-up runs with the import.
    """
    if isinstance(address, dict):
        address = from_plain(address, ModuleAddress)
    if not _loaded:
        confine(address)
    if address.path not in _loaded:
        _loaded[address.path] = try_import(address, PREPARED)
    outcome = _loaded[address.path]
    if isinstance(outcome, ImportFailure):
        raise outcome
    return outcome


def check_import(address: dict[str, Any]) -> Any:
    """A job that only imports a module."""
    retire_worker()  # a later job would have to load its engines after the project
    try:
        load_module(address)
    except ImportFailure:
        return findings([], repeatable=False)
    return findings([Check(address["path"], "import", Outcome.HELD, Basis.OBSERVED)])


def findings(
    checks: Iterable[Check],
    issues: Iterable[Issue] = (),
    *,
    repeatable: bool = True,
    read: Iterable[str] = (),
    data: Any = None,
) -> dict[str, Any]:
    """What a task's job returns. Findings that may differ next time, as after a time-out, are not `repeatable`.

    They are cached until a file in `read` changes, or a file or variable that users' code has read since `load_module`.
    If that code was stopped at a side effect, the checks become unchecked. `data` is JSON for the audit that planned
    the task.
    """
    if effect := SANDBOX.attempted:
        SANDBOX.forget_attempt()
        detail = f"it was stopped as it tried to {effect}"
        checks, issues = [Check(check.subject, check.kind, Outcome.UNCHECKED, detail=detail) for check in checks], ()
    is_weaker = SANDBOX.protection not in (None, Protection.SECCOMP)
    notes = [f"Your code was confined by {SANDBOX.protection}, without seccomp."] if is_weaker else []
    notes += (f"Your code ran without part of its set-up, since {problem}." for problem in PREPARED.problems)
    opened, probed = SANDBOX.inputs(Entry.READ), SANDBOX.inputs(Entry.PROBED)
    are_named = not SANDBOX.inputs(Entry.UNNAMED) and len(opened) + len(probed) <= _MAX_INPUTS
    result = Findings(
        report=Report(checks=tuple(checks), issues=tuple(issues), notes=tuple(notes)).to_dict(),
        read=sorted({*read, *(name for path in opened for name in spellings(path))}),
        probed=sorted(name for path in probed - opened for name in spellings(path)),
        variables=sorted(SANDBOX.inputs(Entry.VARIABLE)),
        used=None if EVERY_VARIABLE in SANDBOX.inputs(Entry.VARIABLE) else USAGE.lines(),  # another program ran
        preloaded=USAGE.preloaded,
        are_inputs_named=are_named,
        repeatable=repeatable and are_named and not PREPARED.was_late,
        data=data,
    )
    plain: dict[str, Any] = to_plain(result)
    return plain


def confine(address: ModuleAddress) -> None:
    """Make this worker ready for the project's code, without running any."""
    os.environ.update(address.environment)
    os.environ.pop("INVAR_CHECK", None)
    is_project_file("")  # fixes the root before users' code can leave it
    for preparation in address.preparations:
        if preparation.start:
            resolve(preparation.start)  # before the project's folders can hide its libraries
    sys.argv = ["invar"]
    sys.path[:0] = [str(Path(root).resolve()) for root in address.roots]
    SANDBOX.install(address.writable, address.allowed, uses_kernel=address.uses_kernel)
    importlib.invalidate_caches()


def set_up(address: ModuleAddress, prepared: Prepared = PREPARED) -> str:
    """Start the project's set-up. Gives the reason if its code must then not run."""
    with _preparing(address):
        prepared.start(address)
    return f"{prepared.problems[0]}. Correct that, or the setting `setup`" if prepared.is_barred else ""


def try_import(address: ModuleAddress, prepared: Prepared) -> ModuleType | ImportFailure:
    if problem := set_up(address, prepared):
        return ImportFailure(problem)
    outcome = _import_confined(address)
    if isinstance(outcome, ImportFailure):
        return ImportFailure(". Before that, ".join([str(outcome), *prepared.problems]), outcome.place)
    with _preparing(address):
        prepared.enter(outcome, None, {})
    return outcome


@contextmanager
def _preparing(address: ModuleAddress) -> Iterator[None]:
    leave_note(IMPORTING, seconds=address.seconds * _IMPORT_BACKSTOP)
    with folder_kept():
        yield
    leave_note("")


def _import_confined(address: ModuleAddress) -> ModuleType | ImportFailure:
    SANDBOX.forget_attempt()
    outcome = _import_in_time(address)
    if (effect := SANDBOX.attempted) is None:
        return outcome
    SANDBOX.forget_attempt()
    where = outcome.place if isinstance(outcome, ImportFailure) else ""
    advice = 'Put that under `if __name__ == "__main__":`, or in a function'
    return ImportFailure(f"importing {address.path} was stopped{where} as it tried to {effect}. {advice}")


def _import_in_time(address: ModuleAddress) -> ModuleType | ImportFailure:
    seconds = address.seconds
    leave_note(IMPORTING, seconds=seconds * _IMPORT_BACKSTOP)
    try:
        with time_limit(seconds):
            return _import(address.module, Path(address.path).resolve())
    except OutOfTime as error:
        cause, place = f"it was still running after {seconds:g} s", _where(error)
        advice = "Move that work out of the module's top level, or raise timeout_import"
    except SystemExit as error:
        cause, place = f"it called sys.exit({error.code!r})", _where(error)
        advice = 'Put that under `if __name__ == "__main__":`'
    except ModuleNotFoundError as error:
        cause, place = describe_exception(error), _where(error)
        advice = "Install what it needs in the environment that Invar runs in"
    except BaseException as error:
        cause, place = describe_exception(error), _where(error)
        advice = "Make the module importable"
    finally:
        leave_note("")
    return ImportFailure(f"importing {address.path} failed: {cause}{place}. {advice}", place)


def _import(name: str, file: Path) -> ModuleType:
    top, _, below = name.partition(".")
    if top in sys.modules and not _holds(sys.modules[top], file):
        if not below and file.name != "__init__.py":
            return _import_under_alias(name, file)
        # The project's package has the name of one that Invar itself has imported.
        for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] == top]:
            del sys.modules[loaded]
    module = importlib.import_module(name)
    return module if _holds(module, file) else _import_under_alias(name, file)


def _holds(module: ModuleType, file: Path) -> bool:
    places = [*getattr(module, "__path__", ()), getattr(module, "__file__", None)]
    return any(place and file.is_relative_to(Path(place).resolve()) for place in places)


def _import_under_alias(name: str, file: Path) -> ModuleType:
    """For a file whose own name leads to another module, which must never be checked in its place."""
    spec = spec_from_file_location(f"{name}_", file, loader=SourceFileLoader(f"{name}_", str(file)))
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _where(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_project_file(frame.filename)]
    return f" at {project_path(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
