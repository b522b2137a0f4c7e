"""The job: run one docstring's examples in a copy of the worker."""

import doctest
import json
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from invar_core import Basis, Check, Outcome, Report, describe_exception, from_plain, nearest, to_plain
from invar_core.workers import leave_note
from invar_python import (
    DoctestChecker,
    ImportFailure,
    LeftOut,
    Note,
    OutOfTime,
    doctest_globals,
    examples_in,
    findings,
    isolated,
    load_module,
    setup_problems,
    time_limit,
)
from invar_verify_doctest.docstrings import Docstring, docstrings_by_line
from invar_verify_doctest.verdicts import (
    EXAMPLE_NOTE,
    KIND,
    DoctestRequest,
    Example,
    Failure,
    Upkeep,
    reported,
    shortened,
)

# doctest's debugger has brought these in, and a project may well have modules of the same names.
for _name in ("cmd", "code"):
    if getattr(sys.modules.get(_name), "__file__", "") == str(Path(doctest.__file__).with_name(f"{_name}.py")):
        del sys.modules[_name]

_BARE_FILE = re.compile(r"tried to write a file \(([^/]+)\), which needs")


class _Unrunnable(Exception):
    """The text says why."""


class _Skipped(Exception):
    """The remaining examples cannot be judged. The text says why."""


class _Runner(doctest.DocTestRunner):
    """Keeps failures as data, and tells the host which example is running in case this process dies."""

    def __init__(self, flags: int, docstring: Docstring, request: DoctestRequest) -> None:
        super().__init__(DoctestChecker(), verbose=False, optionflags=flags)
        self.started = 0
        self.current = Example(0, "", "")
        self.failed: list[Failure] = []
        self._prompts = docstring.prompts
        self._kill_after = request.kill_after
        self._is_promised = request.upkeep == Upkeep.PROMISED

    def run(self, *arguments: Any, **options: Any) -> doctest.TestResults:
        # Its debugger would load readline and the terminal's settings, which takes longer than most examples.
        sys.modules.setdefault("readline", None)  # type: ignore[arg-type]
        return super().run(*arguments, **options)

    def report_start(self, out: Any, test: doctest.DocTest, example: doctest.Example) -> None:
        if not self.started and sys.modules.get("readline") is None:
            sys.modules.pop("readline", None)
        self.started += 1
        self.current = Example(self._prompts[example.lineno], shortened(example.source), shortened(example.want))
        leave_note(str(Note(EXAMPLE_NOTE, json.dumps(to_plain(self.current)))), seconds=self._kill_after)

    def report_failure(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        if example.exc_msg is not None and "Traceback (most recent call last):" in got:
            got = re.sub(r"(?m)(^  .*\n)+", "  ...\n", got)  # its frames hold this machine's paths
        self.failed.append(Failure(self.current, got))

    def report_unexpected_exception(
        self, out: Any, test: doctest.DocTest, example: doctest.Example, exc_info: Any
    ) -> None:
        error = exc_info[1]
        if isinstance(error, OutOfTime):
            raise error
        if "pytest" in sys.modules and isinstance(error, sys.modules["pytest"].skip.Exception):
            raise _Skipped(f"an example skipped the rest: {error}")
        if not self._is_promised and _is_incomplete(example, error):
            cause = describe_exception(error).partition("\n")[0]
            raise _Skipped(f"the project does not run its doctests, and `{self.current.source}` lacks set-up: {cause}")
        what = "called sys.exit" if isinstance(error, SystemExit) else "raised an exception"
        self.failed.append(Failure(self.current, "".join(traceback.format_exception_only(error)), what))


def _is_incomplete(example: doctest.Example, error: BaseException) -> bool:
    """Whether the example itself is at fault, and not the code that it calls."""
    if isinstance(error, SyntaxError):
        return (error.filename or "").startswith("<doctest ")
    if isinstance(error, FileNotFoundError):
        return bool(error.filename) and str(error.filename) in example.source
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    innermost = next(file for file in reversed(files) if not file.startswith("<frozen importlib"))
    return isinstance(error, NameError | ModuleNotFoundError) and innermost.startswith("<doctest ")


def run(payload: dict[str, Any]) -> Any:
    request = from_plain(payload, DoctestRequest)
    try:
        docstring = docstrings_by_line(request.module.path).get(request.line)
        if docstring is None:
            raise _Unrunnable("the file changed during the run. Run the guard again")
        examples, flags = _parsed(docstring, request.line), _flags(request.flags)
        root = Path.cwd()
        try:
            module = load_module(request.module)
        finally:
            os.chdir(root)
    except (_Unrunnable, ImportFailure) as error:
        return findings([Check(request.subject, KIND, Outcome.UNCHECKED, detail=str(error))], repeatable=False)

    def attempt(folder: str | None) -> Any:
        return isolated(lambda: _run_examples(request, module, examples, _Runner(flags, docstring, request), folder))

    first = attempt(None)
    if not (saved := _BARE_FILE.search(_check_in(first).detail)) or Path(saved[1]).exists():
        return first
    # An example that saves a new "out.txt" needs some folder to write in, and seldom the project's.
    second = attempt(tempfile.mkdtemp())
    return second if _check_in(second).outcome == Outcome.HELD else first


def _check_in(found: Any) -> Check:
    return Report.from_dict(found["report"]).checks[0]


def _parsed(docstring: Docstring, first_line: int) -> list[doctest.Example]:
    try:
        examples = examples_in(docstring.text)
    except ValueError as error:
        found = re.match(r"line (\d+) of the \w+ for it (.*)", str(error), re.DOTALL)
        earlier = [line for index, line in docstring.prompts.items() if found and index < int(found[1])]
        line, cause = max(earlier, default=first_line), found[2] if found else error
        raise _Unrunnable(f"the example at line {line} is malformed: it {cause}. Correct it") from None
    if not examples:
        raise _Unrunnable(f"the docstring at line {first_line} has a prompt but no code to run. Write an example")
    for example in examples:
        # This flag would silence the runner's reports of later examples.
        example.options.pop(doctest.REPORT_ONLY_FIRST_FAILURE, None)
    return examples


def _flags(names: list[str]) -> int:
    known = doctest.OPTIONFLAGS_BY_NAME
    for name in names:
        if name not in known:
            raise _Unrunnable(f"doctest_optionflags has the unknown flag {name}. {nearest(name, known)}".strip())
    return sum({known[name] for name in names}) & ~doctest.REPORT_ONLY_FIRST_FAILURE


def _run_examples(
    request: DoctestRequest, module: ModuleType, examples: list[doctest.Example], runner: _Runner, folder: str | None
) -> Any:
    subject, path = request.subject, request.module.path
    is_repeatable, why_skipped = True, ""
    try:
        with doctest_globals(module, subject.partition("::")[2]) as names, time_limit(request.seconds):
            os.chdir(folder or os.curdir)
            runner.run(doctest.DocTest(examples, names, subject, path, 0, None), clear_globs=False)
    except OutOfTime:
        is_repeatable = False
        runner.failed.append(Failure.out_of_time(runner.current, request.seconds))
    except KeyboardInterrupt:
        runner.failed.append(Failure(runner.current, "KeyboardInterrupt", "raised an exception"))
    except (_Skipped, LeftOut) as reason:
        why_skipped = str(reason)
    leave_note("")
    if runner.failed and request.upkeep != Upkeep.LEFT_OUT and (problems := setup_problems()):
        detail = f"`{runner.failed[0].example.source}` {runner.failed[0].what}, but {problems[0]}"
        report = Report(checks=(Check(subject, KIND, Outcome.UNCHECKED, detail=detail),))
    elif runner.failed:
        report = reported(request, runner.failed)
    elif why_skipped or not runner.started:
        report = Report(checks=(Check(subject, KIND, Outcome.SKIPPED, detail=why_skipped or "every example is +SKIP"),))
    else:
        skipped = len(examples) - runner.started
        detail = f"{runner.started} example(s)" + (f", {skipped} skipped" if skipped else "")
        report = Report(checks=(Check(subject, KIND, Outcome.HELD, Basis.EXAMPLES, detail),))
    return findings(report.checks, report.issues, repeatable=is_repeatable)
