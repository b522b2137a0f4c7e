"""Exceptions that the code evidently did not mean, and a contract that would keep them out."""

import inspect
import os
import re
import traceback
import typing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dis import opmap
from numbers import Number
from types import NoneType, UnionType
from typing import Any

from invar_core import describe_exception, read_annotations
from invar_hunt.exports import is_left_out_of_all
from invar_hunt.leads import CRASH, Lead
from invar_hunt.ranking import Sign, signs_in_input
from invar_hunt.survey import Find, Tally
from invar_python.inputs import Renderer
from invar_python.search import Candidate, ContractSubject, Fault, Recipe, Trial, Verdict, abridged, is_project_file

# How seldom code leaves each to the interpreter on purpose. `int(text)` is a usual way to refuse text.
_SCORES: dict[type, int] = {
    NameError: 10,
    IndexError: 7,
    StopIteration: 7,
    AttributeError: 6,
    TypeError: 6,
    ZeroDivisionError: 6,
    AssertionError: 5,
    RecursionError: 5,
    KeyError: 4,
    ArithmeticError: 4,
    ValueError: 1,
}
_OTHER = 2
_POSITION = re.compile(r"(?:^|_)(?:i|idx|index|pos|position|offset)$")


class Crashes:
    """The condition, and the leads for what it found."""

    def __init__(self, subject: ContractSubject) -> None:
        self._subject = subject
        target = subject.target
        self._documentation = " ".join(inspect.getdoc(holder) or "" for holder in (target.body, target.owner) if holder)
        self._renderer = Renderer(vars(target.module))

    def __call__(self, candidate: Candidate) -> Trial:
        trial = self._subject.breaks(candidate)
        if trial.verdict != Verdict.FOUND or trial.error is None:
            return trial
        if trial.evidence.fault != Fault.UNDECLARED_EXCEPTION:
            return Trial(Verdict.EXCUSED)  # a callee's contract, which has a check of its own
        if self._is_meant(trial.error):
            return Trial(Verdict.EXCUSED, self._renderer.name(type(trial.error)))
        file, line = _place_of(trial.error)
        return Trial(Verdict.FOUND, f"{type(trial.error).__name__} at {file}:{line}", trial.error)

    def _is_meant(self, error: BaseException) -> bool:
        """The project raises it, or a docstring names it. An `assert` refuses input only in the function itself."""
        if any(kind.__name__ in self._documentation for kind in type(error).__mro__[:-3]):
            return True
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        code = last.tb_frame.f_code
        if isinstance(error, AssertionError):
            return code is getattr(self._subject.target.body, "__code__", None)
        is_raised = is_project_file(code.co_filename) and code.co_code[last.tb_lasti] == opmap["RAISE_VARARGS"]
        return is_raised or isinstance(error, SystemExit | ImportError | OSError | NotImplementedError)

    def leads(self, finds: Iterable[Find], tally: Tally) -> list[Lead]:
        """The likeliest for each type of exception, since one gap in a function tends to show on several lines."""
        best: dict[type, Lead] = {}
        for find in finds:
            kind, lead = type(find.trial.error), self._lead(find, tally)
            best[kind] = max(best.get(kind, lead), lead, key=lambda lead: (lead.score, -len(lead.call)))
        return list(best.values())

    def _lead(self, find: Find, tally: Tally) -> Lead:
        error: Any = find.trial.error
        call = self._subject.target.call_source(self._subject.shape, find.recipe, drains_iterator=True)
        signs = [*self._signs(error, find.recipe, tally), *signs_in_input(self._subject.shape, find.recipe)]
        file, line = _place_of(error)
        return Lead(
            code=CRASH,
            message=f"{abridged(call)} raised {abridged(describe_exception(error))}",
            call=call,
            cause=f"{file}:{line}" if file else call,
            score=sum(points for points, _ in signs),
            reasons=[reason for _, reason in signs],
            contract=[*([f"@raises({', '.join(sorted(tally.excused))})"] if tally.excused else []), self._promise()],
            file=file,
            line=line,
        )

    def _signs(self, error: BaseException, recipe: Recipe, tally: Tally) -> Iterator[Sign]:
        name = type(error).__name__
        score = next((_SCORES[kind] for kind in type(error).__mro__ if kind in _SCORES), _OTHER)
        yield score, f"no `raise` in the project and no docstring accounts for this {name}"
        if tally.excused and name not in tally.excused:
            yield 3, f"the function refuses other input on purpose, with {min(tally.excused)}"
        if not (tally.passed or tally.excused):
            yield -3, "no call ended otherwise, so the inputs may lack something that callers supply"
        if is_left_out_of_all(self._subject):
            yield -2, "the package's `__all__` does not offer the function"
        if isinstance(error, ArithmeticError) and any(isinstance(part, Number) and not part for part in recipe):
            yield -2, "an argument is zero, which arithmetic refuses too"
        numbers = (
            field.name for field, part in zip(self._subject.shape.fields, recipe, strict=True) if type(part) is int
        )
        if isinstance(error, IndexError) and any(map(_POSITION.search, numbers)):
            yield -7, "an argument is a position, which indexing refuses too"
        if name in getattr(getattr(self._subject.target.body, "__code__", None), "co_names", ()):
            yield -4, f"the function itself uses {name}"
        annotations = " ".join(map(str, {**read_annotations(self._subject.target.body), "return": ""}.values()))
        if isinstance(error, TypeError | AttributeError) and ("Any" in annotations or "object" in annotations):
            yield -6, "a parameter's type allows anything"

    def _promise(self) -> str:
        """Any contract makes the guard look for undeclared exceptions. The result's type is the one that is known."""
        target, kinds = self._subject.target, [object]
        with suppress(Exception):
            returned = typing.get_type_hints(target.body)["return"]
            is_union = typing.get_origin(returned) in (typing.Union, UnionType)
            members = [
                typing.get_origin(kind) or kind for kind in (typing.get_args(returned) if is_union else [returned])
            ]
            isinstance(None, tuple(members))  # it raises for a type that cannot be tested
            if not (target.laziness.is_generator or target.laziness.block):
                kinds = members + [int] * (float in members and int not in members)
        if kinds == [NoneType]:
            return "@post(lambda result: result is None)"
        names = ("None" if kind is NoneType else self._renderer.name(kind) for kind in kinds)
        return f"@post(lambda result: isinstance(result, {' | '.join(names)}))"


def _place_of(error: BaseException) -> tuple[str, int]:
    """The last line of the project that the exception came through."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    file, line = next((place for place in reversed(places) if is_project_file(place[0])), ("", 0))
    return file and os.path.relpath(file).replace(os.sep, "/"), line
