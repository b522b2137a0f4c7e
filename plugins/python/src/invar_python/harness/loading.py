"""Importing a project's module, and recording which of the project's files that and later calls read."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from invar_core import Check, Issue, Report, describe_exception, leave_note
from invar_python.harness.ownership import is_installed, is_project_file, path_from_root, project_path
from invar_python.harness.sandbox import SANDBOX
from invar_python.harness.watchdog import OutOfTime, time_limit
from invar_python.notes import IMPORTING, VARIABLE

_IMPORT_BACKSTOP = 6

_loaded: dict[str, "ModuleType | ImportFailure"] = {}


class ImportFailure(Exception):
    """The module could not be imported. The text says why, where, and what to do."""


def load_module(address: dict[str, Any]) -> ModuleType:
    """Import the module at `GuardRun.module_address`, once for each worker. Raises `ImportFailure`."""
    if not _loaded:
        os.environ.update(address.get("set", {}))
        _prepare_process(address["roots"])
    if address["path"] not in _loaded:
        _loaded[address["path"]] = _attempt(address)
    outcome = _loaded[address["path"]]
    if isinstance(outcome, ImportFailure):
        raise outcome
    return outcome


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
    `data` is JSON for the audit that planned the task.
    """
    report = Report(checks=tuple(checks), issues=tuple(issues)).to_dict()
    variables = (VARIABLE + name for name in SANDBOX.variables_read)
    sources = sorted({*read, *map(path_from_root, SANDBOX.files_read), *variables})
    return {"report": report, "read": sources, "repeatable": repeatable, "data": data}


def _prepare_process(roots: list[str]) -> None:
    os.environ.pop("INVAR_CHECK", None)
    is_project_file("")  # fixes the root before users' code can leave it
    sys.argv = ["invar"]
    sys.path[:0] = [str(Path(root).resolve()) for root in roots]
    importlib.invalidate_caches()
    library_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if not is_project_file(path := os.path.abspath(loader.path)):  # noqa: PTH100
            if not (is_installed(path) or name.startswith("invar_")):
                SANDBOX.files_read.add(path)
            return library_code(loader, name)
        # Bytecode is trusted by size and second, so it can outlive a quick edit.
        return compile(loader.get_data(loader.path), loader.path, "exec", dont_inherit=True, optimize=0)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
    SANDBOX.install()


def _attempt(address: dict[str, Any]) -> ModuleType | ImportFailure:
    seconds = address["seconds"]
    leave_note(IMPORTING, seconds=seconds * _IMPORT_BACKSTOP)
    try:
        with time_limit(seconds):
            return _import(address["module"], Path(address["path"]).resolve())
    except OutOfTime as error:
        cause = f"it was still running after {seconds:g} s{_where(error)}"
        advice = "Move that work out of the module's top level, or raise timeout_import"
    except SystemExit as error:
        cause = f"it called sys.exit({error.code!r}){_where(error)}"
        advice = 'Put that under `if __name__ == "__main__":`'
    except ModuleNotFoundError as error:
        cause = f"{describe_exception(error)}{_where(error)}"
        advice = "Install what it needs in the environment that Invar runs in"
    except BaseException as error:
        cause = f"{describe_exception(error)}{_where(error)}"
        advice = "Make the module importable"
    finally:
        leave_note("")
    return ImportFailure(f"importing {address['path']} failed: {cause}. {advice}")


def _import(name: str, file: Path) -> ModuleType:
    top, _, below = name.partition(".")
    if top in sys.modules and not _holds(sys.modules[top], file):
        if not below and file.name != "__init__.py":
            return _import_under_alias(name, file)
        # The project's package has the name of one that Invar itself has imported.
        for loaded in [each for each in sys.modules if each.partition(".")[0] == top]:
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
