"""What runs in a worker: importing a test file, and one run of a test."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, reduce
from importlib import import_module
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from invar_agents.discovery import FoundTest
from invar_agents.masking import TraceMasker
from invar_agents.protection import Protection
from invar_agents.records import Run
from invar_agents.running import run_once
from invar_agents.testing import AgentTest, definition_of
from invar_agents.uncollected import MISNAMED_CLASS, origin_of, shadowed_tests
from invar_core import describe_exception, digest, from_plain, read_signature
from invar_core.workers import leave_note, retire_worker

RUNNING = "running"
IMPORT_SECONDS = 300.0
_protection = Protection()


@attrs.frozen
class ImportJob:
    """`file` starts at `root`. `protections` are started before it is imported."""

    file: str
    root: str
    import_paths: tuple[str, ...]
    protections: list[dict[str, Any]]


@attrs.frozen
class RunJob:
    """`grace` is the time that the `watchers` get, on top of the test's own `timeout`."""

    module: ImportJob
    name: str
    timeout: float
    grace: float
    watchers: list[dict[str, Any]]


def collect(payload: object) -> dict[str, Any]:
    request = from_plain(payload, ImportJob)
    try:
        module = _imported(request)
    except BaseException as error:
        return {"skip" if _is_skip(error) else "error": TraceMasker().text(describe_exception(error))}
    if harm := _protection.harm():
        return {"error": harm}
    if _is_for_invarium(module):
        return {"error": "it takes agent_test from the package named 'invarium'"}
    tests = {test.name: test for test in _tests_in(module, request.file)}
    for name, reason in shadowed_tests(module).items():
        tests[name] = FoundTest(file=request.file, name=name, obstacle=reason)
    return {"tests": [attrs.asdict(test) for test in tests.values()]}


def perform(payload: object) -> dict[str, Any]:
    request = from_plain(payload, RunJob)
    module = _imported(request.module)
    *classes, name = request.name.split("::")
    owner: Any = reduce(getattr, classes, module)
    function = getattr(owner() if classes else owner, name)

    def pause(seconds: float) -> None:
        leave_note(RUNNING, seconds=seconds + request.timeout + request.grace)
        time.sleep(seconds)

    pause(0)
    try:
        run = run_once(function, watchers=request.watchers, timeout=request.timeout, pause=pause)
    except BaseException as error:
        if not _is_skip(error):
            raise
        run = Run(outcome="unchecked", gaps=(f"The test skipped itself: {TraceMasker().text(str(error))}",))
    if any(problem.category == "timeout" for problem in run.problems):
        retire_worker()  # its threads may still be calling tools
    return run.to_dict()


def _is_skip(error: BaseException) -> bool:
    return "pytest" in sys.modules and isinstance(error, sys.modules["pytest"].skip.Exception)


def _is_for_invarium(module: ModuleType) -> bool:
    """Where invarium is still installed, such a file imports well and would seem to hold no test."""
    theirs = sys.modules.get("invarium")
    marker = getattr(theirs, "agent_test", theirs)
    return theirs is not None and any(value is theirs or value is marker for value in vars(module).values())


def _imported(request: ImportJob) -> ModuleType:
    leave_note("importing", seconds=IMPORT_SECONDS)
    _protection.start(request.protections)
    return _import(Path(request.root, request.file).absolute(), request.import_paths)


@cache
def _import(file: Path, import_paths: tuple[str, ...]) -> ModuleType:
    """Under the name that its neighbours would import it by, unless another file has that name."""
    top, parts = file.parent, [file.stem]
    while (top / "__init__.py").is_file() and top != top.parent:
        top, parts = top.parent, [top.name, *parts]
    sys.path[:0] = [folder for folder in dict.fromkeys([str(top), *import_paths]) if folder not in sys.path]
    sys.path += [folder for folder in [str(file.parent)] if folder not in sys.path]
    name, package = ".".join(parts), ".".join(parts[:-1])
    spec = find_spec(parts[0]) if parts[0].isidentifier() else None
    if not (spec and spec.origin and Path(spec.origin) in (file, top / parts[0] / "__init__.py")):
        name, package = f"{file.stem}_{digest(str(file))[:8]}", ""
    elif package:
        import_module(package)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__package__ = str(file), package
        module.__spec__ = spec_from_file_location(name, file)
        # From the source, since cached bytecode misses an edit of equal length within the same second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return sys.modules[name]


def _tests_in(module: ModuleType, file: str) -> Iterator[FoundTest]:
    for name, value in list(vars(module).items()):
        if test := definition_of(value):
            yield _described(file, name, value, test, [module])
        elif isinstance(value, type) and (name.startswith("Test") or value.__module__ == module.__name__):
            yield from _methods_in(value, name, file, [module])


def _methods_in(owner: type, path: str, file: str, outer: list[object]) -> Iterator[FoundTest]:
    obstacle = ""
    if "unittest" in sys.modules and issubclass(owner, sys.modules["unittest"].TestCase):
        obstacle = "a unittest.TestCase needs its own runner. Move the test out of the class"
    elif not path.rpartition("::")[2].startswith("Test"):
        if type.__subclasses__(owner):  # a base class, whose tests run in its heirs
            return
        obstacle = MISNAMED_CLASS
    for name, member in inspect.getmembers_static(owner):
        if test := definition_of(member.__func__ if isinstance(member, staticmethod | classmethod) else member):
            if obstacle:
                yield FoundTest(file=file, name=f"{path}::{name}", obstacle=obstacle)
            else:
                yield _described(file, f"{path}::{name}", getattr(owner(), name), test, [*outer, owner])
        elif isinstance(member, type) and name.startswith("Test") and member not in (*outer, owner):
            yield from _methods_in(member, f"{path}::{name}", file, [*outer, owner])


def _described(file: str, name: str, function: Callable[..., Any], test: AgentTest, owners: list[object]) -> FoundTest:
    declared = (getattr(owner, "pytestmark", []) for owner in (*owners, function))
    marks = [mark for marked in declared for mark in (marked if isinstance(marked, list) else [marked])]
    skips = [mark for mark in marks if mark.name == "skip" or (mark.name == "skipif" and _holds(mark))]
    unfilled = [
        parameter.name
        for parameter in read_signature(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and parameter.name != test.agent_parameter(function)
    ][len(getattr(function, "patchings", ())) :]  # mock.patch fills its own
    unfilled += [fixture for mark in marks if mark.name == "usefixtures" for fixture in mark.args]
    obstacle = ""
    if any(mark.name == "parametrize" for mark in marks):
        obstacle = "only pytest fills in parametrize. Run it under pytest"
    elif unfilled:
        obstacle = f"nothing gives it {', '.join(unfilled)}. Set agent_factory, or use pytest for fixtures"
    code = getattr(inspect.unwrap(function), "__code__", None)
    return FoundTest(
        file=file,
        name=name,
        line=code.co_firstlineno if code and Path(code.co_filename).name == Path(file).name else None,
        runs=test.runs,
        timeout=test.timeout,
        marks=tuple(mark.name for mark in marks),
        skip=str(skips[0].kwargs.get("reason") or "it is marked skip") if skips else "",
        obstacle=obstacle,
        origin=origin_of(function),
    )


def _holds(skipif: Any) -> bool:
    """A condition written as text is left to pytest, so that test runs."""
    return any(
        condition and not isinstance(condition, str) for condition in (*skipif.args, skipif.kwargs.get("condition"))
    )
