"""The condition that a class check searches for: a sequence of calls after which the invariant is broken."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from invar_python.calling.completion import ENTERED_BY, RUN, block_for
from invar_python.confinement.ownership import is_project_file
from invar_python.contracts.condition import MAX_ITEMS, drain
from invar_python.contracts.readers import breach_of, extras
from invar_python.contracts.sequences.steps import Call, Member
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
        if any(map(is_async, members)):
            _ = self._loop  # made now, since it opens sockets

    def __call__(self, arguments: dict[str, Any]) -> Trial:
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
            return Trial(Verdict.FOUND, ("invariant",), broken)
        return PASSED

    def pasted(self, calls: Sequence[str], module_names: Mapping[str, Any]) -> Callable[[], Trial]:
        """What runs a printed sequence: the construction, and then the calls on `it`."""
        names = {**module_names, "__run__": any(RUN in call for call in calls) and self._loop.run_until_complete}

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
                return Trial(Verdict.FOUND, ("invariant",), broken)
            return PASSED

        return run

    def _make(self, call: Call, instance: object, raised: list[BaseException | None]) -> BaseException | None:
        member = call.member
        try:
            if member.style == "setter":
                type(instance).__setattr__(instance, member.name, *call.positional)  # a solver's setattr() fixes values
            else:
                result = getattr(instance, member.name)(*call.positional, **call.keywords)
                if is_async(member):
                    self._loop.run_until_complete(drain(result))
                elif hasattr(result, "__enter__") and block_for(member.function):
                    with result:
                        pass
                elif is_generator(member):
                    list(islice(result, MAX_ITEMS))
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
        codes = [getattr(inspect.unwrap(each), "__code__", None) for each in functions if each]
        return functions[0] is None or any(code and is_project_file(code.co_filename) for code in codes)

    @cached_property
    def _loop(self) -> Any:
        from invar_python.calling.event_loop import new_event_loop  # asyncio is slow to import

        return new_event_loop(set())


def is_async(member: Member) -> bool:
    function = inspect.unwrap(member.function)
    is_deferred = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    return is_deferred or block_for(member.function) == "async with"


def is_generator(member: Member) -> bool:
    function = inspect.unwrap(member.function)
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
