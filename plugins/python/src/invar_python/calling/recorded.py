"""The calls that the project's tests made, as observed ones."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from invar_core import read_signature
from invar_python.calling.arguments import parameters_of
from invar_python.calling.callee import Callee
from invar_python.calling.examples import Observed
from invar_python.confinement.sandbox import SANDBOX, SideEffect
from invar_python.confinement.watchdog import OutOfTime, time_limit
from invar_python.engine.inputs.captured import Invocation, Made, made_in, restored_call, stands_for
from invar_python.engine.inputs.classes import constructor_of
from invar_python.engine.inputs.recipes import bound

_SECONDS = 5.0
_MAX_OTHERS = 50


def add_recorded(observed: Observed, target: Callee, recorded: Sequence[str]) -> None:
    """Rebuilding a value may run the project's code, so that is confined."""
    if not recorded:
        return
    defaults = {parameter.name: parameter.default for parameter in parameters_of(target)}
    calls = []
    with suppress(OutOfTime), SANDBOX.prepared(), time_limit(_SECONDS):
        for text in recorded:
            SANDBOX.is_closed = True
            try:
                given = restored_call(text).items()
                calls.append({name: value for name, value in given if not stands_for(value, defaults.get(name))})
            except SideEffect:
                continue
            finally:
                SANDBOX.is_closed = False
    SANDBOX.forget_attempt()
    observed.calls += calls
    for made in dict.fromkeys(made_in(calls)):
        _add_history(observed, made)


def _add_history(observed: Observed, made: Made) -> None:
    """Its calls show what the class's constructor and methods take, where those have no annotations."""
    if isinstance(cls := made.start.callee, type):
        _add_call(observed, constructor_of(cls), made.start)
        for step in made.steps:
            _add_call(observed, inspect.getattr_static(cls, step.callee, None), step)


def _add_call(observed: Observed, method: Any, call: Invocation) -> None:
    if not inspect.isfunction(method) or not inspect.isfunction(function := inspect.unwrap(method)):
        return
    if len(calls := observed.others.setdefault(function.__code__, [])) < _MAX_OTHERS:
        with suppress(TypeError):
            calls.append(bound(list(read_signature(method).parameters.values())[1:], call))
