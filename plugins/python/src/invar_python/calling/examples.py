"""The arguments that a function's doctests call it with. They are valid by construction, so searches start there."""

import copy
import inspect
import linecache
import re
import sys
from contextlib import suppress
from textwrap import dedent
from types import CodeType, FrameType
from typing import Any

from attrs import define, field

from invar_core import digest
from invar_core.workers import leave_note
from invar_python.calling.callee import Callee
from invar_python.calling.callers import callers_docstrings
from invar_python.confinement.ownership import is_project_file
from invar_python.confinement.preparing import LeftOut, doctest_globals
from invar_python.confinement.sandbox import SANDBOX
from invar_python.confinement.watchdog import OutOfTime, time_limit
from invar_python.engine.inputs.classes import constructor_of
from invar_python.engine.inputs.function_source import DOCTEST_FILE
from invar_python.engine.inputs.recipes import recipe_of_arguments
from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.notes import EXAMPLES_NOTE

_EXAMPLE = re.compile(r"^[ \t]*>>>(.*(?:\n[ \t]*\.\.\.(?: .*)?$)*)", re.MULTILINE)
_MAX_CALLS = 20
_SECONDS = 1.0


@define
class Observed:
    """`calls` are those of the function, and `others` those of constructors and methods, by their code."""

    calls: list[dict[str, Any]] = field(factory=list)
    constructions: dict[int, tuple[object, dict[str, Any]]] = field(factory=dict)
    others: dict[CodeType, list[dict[str, Any]]] = field(factory=dict)
    is_compared: bool = False
    """With another version, which makes inputs of values that go against an annotation too."""

    def recipes(self, shape: Record) -> tuple[Recipe, ...]:
        return tuple(recipe_of_arguments(shape, call, self.constructions) for call in self.calls)


def observe_doctests(target: Callee) -> Observed:
    """Whether the doctests pass is another check's business."""
    observed = Observed()
    function = constructor_of(target.owner) if target.owner and target.style == "constructor" else None
    wanted = getattr(inspect.unwrap(function) if function else target.body, "__code__", None)

    def on_event(frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        is_first_entry = event == "call" and frame.f_lineno <= _first_line(frame)
        if not is_first_entry or not (code is wanted or code.co_name == "__init__" or _is_own_method(code)):
            return
        arguments = dict(frame.f_locals)
        if code.co_name == "__init__" and code.co_argcount:
            made = arguments[code.co_varnames[0]]
            observed.constructions.setdefault(id(made), (made, arguments))
        if code is wanted and len(observed.calls) < _MAX_CALLS:
            observed.calls.append({name: _snapshot(value, observed) for name, value in arguments.items()})
        if len(calls := observed.others.setdefault(code, [])) < _MAX_CALLS:
            is_ours = code.co_filename.startswith("<") or is_project_file(code.co_filename)
            given = list(arguments.items())[1:] if is_ours else ()
            calls.append({name: _snapshot(value, observed) for name, value in given})

    docstrings = [getattr(holder, "__doc__", None) for holder in (target.body, target.owner, target.module)]
    for docstring in docstrings:
        if isinstance(docstring, str) and ">>>" in docstring and not observed.calls:
            with suppress(LeftOut), doctest_globals(target.module) as names:
                _run(docstring, names, on_event)
    for example in target.hints.examples:
        _run(">>> example()", {"example": example.predicate}, on_event)
    for docstring in () if observed.calls else callers_docstrings(target):
        with suppress(LeftOut), doctest_globals(target.module) as names:
            _run(docstring, names, on_event, kept_on_success=observed.calls)
    return observed


def _is_own_method(code: CodeType) -> bool:
    return "." in code.co_qualname and "<" not in code.co_qualname and is_project_file(code.co_filename)


def _first_line(frame: FrameType) -> int:
    """A generator that resumes also raises a call event, but further down."""
    return next(line for _, _, line in frame.f_code.co_lines() if line)


def _snapshot(value: Any, observed: Observed) -> Any:
    try:
        return value if id(value) in observed.constructions or type(value) is object else copy.deepcopy(value)
    except Exception:
        return value


def _compiled(source: str) -> CodeType:
    """Its text stays at hand, so that a function that it defines can be written into a counterexample."""
    name = f"{DOCTEST_FILE}{digest(source)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    return compile(source, name, "exec")


def _run(docstring: str, names: dict[str, Any], on_event: Any, kept_on_success: list[Any] | None = None) -> None:
    """What an example that raises adds to `kept_on_success` is taken out again: it may be a wrong use on purpose."""
    calls = [] if kept_on_success is None else kept_on_success
    leave_note(EXAMPLES_NOTE, seconds=5 * _SECONDS)
    with suppress(OutOfTime), SANDBOX.prepared(), time_limit(_SECONDS):
        for match in _EXAMPLE.finditer(docstring):
            source = dedent(re.sub(r"\n[ \t]*\.\.\.", "\n", match[1]))
            earlier = len(calls)
            SANDBOX.is_closed = True
            sys.setprofile(on_event)
            try:
                exec(_compiled(source), names)
            except OutOfTime:
                raise
            except BaseException:
                del calls[earlier:]
            finally:
                sys.setprofile(None)
                SANDBOX.is_closed = False
    SANDBOX.forget_attempt()  # the doctest's own check reports it
    leave_note("")
