"""What runs in a worker: importing a test file, and one run of a test."""

import inspect
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from importlib import import_module
from importlib.util import find_spec, spec_from_file_location
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from invar_agents.cases.dataset import Variant, as_tag
from invar_agents.cases.parametrized import tags_of, variants_of
from invar_agents.discovery import FoundTest
from invar_agents.hookspecs import Mode
from invar_agents.masking import TraceMasker
from invar_agents.protection import Protection
from invar_agents.records import Run
from invar_agents.running import run_once
from invar_agents.testing import AgentTest, definition_of
from invar_agents.uncollected import MISNAMED_CLASS, origin_of, shadowed_tests
from invar_core import InvarError, describe_exception, digest, from_plain, read_signature, to_plain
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
    mode: Mode = "live"


def collect(payload: object) -> dict[str, Any]:
    request = from_plain(payload, ImportJob)
    try:
        module = _imported(request)
    except BaseException as error:
        return {"skip" if is_skip(error) else "error": TraceMasker().text(describe_exception(error))}
    if harm := _protection.harm():
        return {"error": harm}
    if _is_for_invarium(module):
        return {"error": "it takes agent_test from the package named 'invarium'"}
    tests = {test.name: test for test in _tests_in(module, request.file)}
    for name, reason in shadowed_tests(module).items():
        tests[name] = FoundTest(file=request.file, name=name, obstacle=reason)
    return {"tests": [to_plain(test) for test in tests.values()]}


def perform(payload: object) -> dict[str, Any]:
    request = from_plain(payload, RunJob)
    module = _imported(request.module)
    path, is_case, case = request.name.removesuffix("]").partition("[")
    function, arguments = _function(module, path), {}
    if is_case:
        if (variant := _variants(module, path).get(case)) is None:
            gap = "The case is not there when its file is imported again. Make the cases the same each time."
            return Run(outcome="unchecked", gaps=(gap,)).to_dict()
        arguments = dict(variant.arguments)

    def pause(seconds: float) -> None:
        leave_note(RUNNING, seconds=seconds + request.timeout + request.grace)
        time.sleep(seconds)

    pause(0)
    try:
        run = run_once(
            function,
            watchers=request.watchers,
            arguments=arguments,
            timeout=request.timeout,
            pause=pause,
            test_id=f"{request.module.file}::{request.name}",
            mode=request.mode,
        )
    except BaseException as error:
        if not is_skip(error):
            raise
        run = Run(outcome="unchecked", gaps=(f"The test skipped itself: {TraceMasker().text(str(error))}",))
    if any(problem.category == "timeout" for problem in run.problems):
        retire_worker()  # its threads may still be calling tools
    return run.to_dict()


def _function(module: ModuleType, path: str) -> Callable[..., Any]:
    *classes, name = path.split("::")
    owner: Any = reduce(getattr, classes, module)
    function: Callable[..., Any] = getattr(owner() if classes else owner, name)
    return function


def _marks(module: ModuleType, path: str) -> list[Any]:
    """pytest's marks, from the function's own outwards."""
    owners: list[Any] = list(accumulate(path.split("::"), getattr, initial=module))
    holders = (holder for owner in reversed(owners) for holder in reversed(getattr(owner, "__mro__", [owner])))
    declared = (getattr(holder, "__dict__", {}).get("pytestmark", []) for holder in holders)
    return [mark for marked in declared for mark in (marked if isinstance(marked, list | tuple) else [marked])]


@cache
def _variants(module: ModuleType, path: str) -> dict[str, Variant]:
    function = _function(module, path)
    variants = variants_of(function, definition_of(function) or AgentTest(), _marks(module, path))
    return {variant.id: variant for variant in variants}


def is_skip(error: BaseException) -> bool:
    return "pytest" in sys.modules and isinstance(error, sys.modules["pytest"].skip.Exception)


def _is_for_invarium(module: ModuleType) -> bool:
    """Where invarium is still installed, such a file imports well and would seem to hold no test."""
    theirs = sys.modules.get("invarium")
    marker = getattr(theirs, "agent_test", theirs)
    return theirs is not None and any(value is theirs or value is marker for value in vars(module).values())


def _imported(request: ImportJob) -> ModuleType:
    leave_note("importing", seconds=IMPORT_SECONDS)
    _protection.start(request.protections)
    return import_file(Path(request.root, request.file).absolute(), request.import_paths)


@cache
def import_file(file: Path, import_paths: tuple[str, ...]) -> ModuleType:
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
            yield from _described(module, file, name, test)
        elif isinstance(value, type) and (name.startswith("Test") or value.__module__ == module.__name__):
            yield from _methods_in(value, name, file, [module])


def _methods_in(owner: type, path: str, file: str, outer: list[Any]) -> Iterator[FoundTest]:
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
                yield from _described(outer[0], file, f"{path}::{name}", test)
        elif isinstance(member, type) and name.startswith("Test") and member not in (*outer, owner):
            yield from _methods_in(member, f"{path}::{name}", file, [*outer, owner])


def _described(module: ModuleType, file: str, name: str, test: AgentTest) -> Iterator[FoundTest]:
    """The test, or each of its cases."""
    function, marks = _function(module, name), _marks(module, name)
    code = getattr(inspect.unwrap(function), "__code__", None)
    is_unread = False
    try:
        variants = list(_variants(module, name).values())
        obstacle = _unfilled(function, test, marks, variants[0].arguments if variants else ())
    except Exception as error:  # also whatever a function that makes ids raises
        cause = str(error) if isinstance(error, InvarError) else describe_exception(error)
        variants, obstacle, is_unread = [], TraceMasker().text(cause), True
    whole = FoundTest(
        file=file,
        name=name,
        line=code.co_firstlineno if code and Path(code.co_filename).name == Path(file).name else None,
        runs=test.runs,
        timeout=test.timeout,
        marks=tuple(mark.name for mark in marks),
        skip=_why_skipped(marks),
        obstacle=obstacle,
        origin=origin_of(function),
        tags=(*map(as_tag, test.tags), *tags_of(marks)),
    )
    if whole.skip or obstacle or not variants:
        tags = dict.fromkeys((*whole.tags, *(tag for variant in variants for tag in variant.tags)))
        yield attrs.evolve(whole, tags=tuple(tags), has_unread_cases=is_unread)
        return
    for variant in variants:
        yield attrs.evolve(
            whole,
            name=f"{name}[{variant.id}]",
            marks=(*whole.marks, *(mark.name for mark in variant.marks)),
            skip=_why_skipped(variant.marks),
            tags=tuple(dict.fromkeys((*whole.tags, *variant.tags))),
            fingerprint=variant.fingerprint,
        )


def _unfilled(function: Callable[..., Any], test: AgentTest, marks: Iterable[Any], filled: Iterable[str]) -> str:
    unfilled = [
        parameter.name
        for parameter in read_signature(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and parameter.name not in (test.agent_parameter(function), *filled)
    ][len(getattr(function, "patchings", ())) :]  # mock.patch fills its own
    unfilled += [fixture for mark in marks if mark.name == "usefixtures" for fixture in mark.args]
    return f"nothing gives it {', '.join(unfilled)}. Set agent_factory, or use pytest for fixtures" if unfilled else ""


def _why_skipped(marks: Iterable[Any]) -> str:
    skips = (mark for mark in marks if mark.name == "skip" or (mark.name == "skipif" and _holds(mark)))
    return next((str(mark.kwargs.get("reason") or "it is marked skip") for mark in skips), "")


def _holds(skipif: Any) -> bool:
    """A condition written as text is left to pytest, so that test runs."""
    return any(
        condition and not isinstance(condition, str) for condition in (*skipif.args, skipif.kwargs.get("condition"))
    )
