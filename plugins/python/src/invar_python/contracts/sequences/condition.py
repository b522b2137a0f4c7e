"""The condition that a class check searches for: a sequence of calls after which the invariant is broken."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from invar_python.calling.completion import ENTERED_BY, RUN, Consumer
from invar_python.confinement.ownership import is_project_file
from invar_python.contracts.condition import Fault, Violation
from invar_python.contracts.readers import breach_of, extras
from invar_python.contracts.sequences.steps import Call, Member
from invar_python.engine.candidate import Candidate
from invar_python.engine.inputs.classes import constructor_of
from invar_python.engine.trials import PASSED, Trial, Verdict


class Broken(Exception):
    """`raised` holds what each call so far raised, or None. The construction is not among them."""

    def __init__(self, source: str, message: str, raised: list[BaseException | None]) -> None:
        self.source, self.message, self.raised = source, message, raised


class InvariantBreaks:
    """A call that raises is part of the sequence, since a caller may catch that and go on with the object."""

    def __init__(self, cls: type, clauses: Sequence[Any], members: Sequence[Member]) -> None:
        self._cls, self._clauses, self._resets = cls, clauses, extras("before_call")
        self._names = {member.name for member in members}
        self.returned: set[str] = set()
        # Every member's laziness is read now, before a solver watches.
        self._consumer = Consumer(set(), needs_loop=sum(member.laziness.is_async for member in members) > 0)

    def __call__(self, candidate: Candidate) -> Trial:
        arguments = candidate.arguments()
        start = arguments["start"]
        raised: list[BaseException | None] = []
        for reset in self._resets:
            reset()
        try:
            try:
                instance = self._cls(*start.positional, **start.keywords)
            except Exception as error:
                self._raise_if_breach(error, [])
                self._raise_if_from_invariant(error)
                return Trial(Verdict.REFUSED, error=error)
            self._check(instance, [])
            open_blocks = dict.fromkeys(ENTERED_BY.values(), 0)
            for call in arguments["steps"]:
                name = call.member.name
                if name in ENTERED_BY and ENTERED_BY[name] in self._names:
                    if not open_blocks[ENTERED_BY[name]]:
                        raised.append(None)  # left out, so shrinking drops it
                        continue
                    open_blocks[ENTERED_BY[name]] -= 1
                raised.append(self._make(call, instance, raised))
                if name in open_blocks and raised[-1] is None:
                    open_blocks[name] += 1
                self._check(instance, raised)
        except Broken as broken:
            if not broken.raised and not self._has_own_constructor:
                return Trial(Verdict.REFUSED)
            return Violation(Fault.INVARIANT).found(broken)
        return PASSED

    def pasted(self, calls: Sequence[str], module_names: Mapping[str, Any]) -> Callable[[], Trial]:
        """What runs a printed sequence: the construction, and then the calls on `it`."""
        consumer = Consumer(set(), needs_loop=any(RUN in call for call in calls))
        names = {**module_names, "__run__": consumer.run_async}

        def run() -> Trial:
            for reset in self._resets:
                reset()
            try:
                for call in calls:
                    try:
                        names.setdefault("__made__", eval(call.replace(RUN, "__run__"), names))
                    except (Exception, SystemExit) as error:
                        self._raise_if_breach(error, [])
                        if "__made__" not in names:
                            self._raise_if_from_invariant(error)
                            return Trial(Verdict.REFUSED, error=error)
                    names["it"] = names["__made__"]
                    self._check(names["it"], [])
            except Broken as broken:
                return Violation(Fault.INVARIANT).found(broken)
            return PASSED

        return run

    def _make(self, call: Call, instance: object, raised: list[BaseException | None]) -> BaseException | None:
        member = call.member
        try:
            if member.style == "setter":
                type(instance).__setattr__(instance, member.name, *call.positional)  # a solver's setattr() fixes values
            else:
                result = getattr(instance, member.name)(*call.positional, **call.keywords)
                self._consumer.finish(result, member.laziness)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            self._raise_if_breach(error, [*raised, None])
            return error
        self.returned.add(member.name)
        return None

    def _raise_if_breach(self, error: BaseException, raised: list[BaseException | None]) -> None:
        breach = breach_of(error)
        if breach and breach.kind == "invariant":
            raise Broken(breach.source, breach.message, raised)

    def _raise_if_from_invariant(self, error: BaseException) -> None:
        """The constructor did not refuse its arguments: it left a state that the invariant cannot even read."""
        codes = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
        for clause in self._clauses:
            if getattr(clause.predicate, "__code__", None) in codes:
                raise Broken(clause.source, f"it raises {type(error).__name__}", [])

    def _check(self, instance: object, raised: list[BaseException | None]) -> None:
        for clause in self._clauses:
            try:
                if clause.holds({"self": instance}):
                    continue
                message = clause.message
            except MemoryError:
                raise
            except Exception as error:
                self._raise_if_breach(error, raised)
                message = f"it raises {type(error).__name__}"
            raise Broken(clause.source, message, raised)

    @cached_property
    def _has_own_constructor(self) -> bool:
        """A generated one has no code to get wrong: there the invariant says which arguments are valid."""
        hooks = ("__post_init__", "__attrs_post_init__", "model_post_init")
        functions = [constructor_of(self._cls), *(getattr(self._cls, name, None) for name in hooks)]
        codes = [getattr(inspect.unwrap(function), "__code__", None) for function in functions if function]
        return functions[0] is None or any(code and is_project_file(code.co_filename) for code in codes)
