"""Injecting into the tools of a plain Python agent, which are only functions.

An agent may hold its tool anywhere: in a module, a table, a closure or a class. So no name is rebound. The function
itself gets other code while the agent runs, and every holder meets the stand-in.
"""

import gc
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from threading import Lock
from types import CodeType, FunctionType
from typing import Any

from attrs import evolve, frozen

from invar_agents.adapters.injection import Injection, cannot_inject, fire, injections
from invar_agents.adapters.recording import is_injecting_elsewhere
from invar_agents.observation import Collector, collectors
from invar_agents.result import AgentResult, Gap, ToolCall
from invar_core import describe_exception

_STANDARD = (sysconfig.get_path("stdlib"), "<frozen")
_REAL = "<behind a stand-in>"
_GENERATES = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
# A tool often calls a function of its own name, such as a client's method. That is no second call.
_inside: ContextVar[frozenset[str]] = ContextVar("inside", default=frozenset())


@frozen
class Visit:
    """A call that reached a tool with an injection. `position` counts the calls that had been announced by then."""

    tool: str
    position: int
    replaced: ToolCall | None


_visits: dict[Collector, list[Visit]] = {}
# Agents that run at once share the stand-ins, so the last to end takes them away.
_replaced: set[FunctionType] = set()
_undo, _lock = ExitStack(), Lock()


@contextmanager
def replacing(agent: Callable[..., Any], collector: Collector) -> Iterator[list[Visit]]:
    """Give the calls that reach an injected tool while the block lasts."""
    found = {function: injection.tool for injection in injections() for function in _functions(injection, agent)}
    if not found:
        yield []
        return
    with _lock:
        _visits[collector] = []
        for function in found.keys() - _replaced:
            _replaced.add(function)
            _undo.enter_context(_redirected(function, _stand_in(function, found[function])))
    try:
        yield _visits[collector]
    finally:
        with _lock:
            del _visits[collector]
            if not _visits:
                _replaced.clear()
                _undo.close()


def _functions(injection: Injection, agent: Callable[..., Any]) -> list[FunctionType]:
    if injection.function is not None:
        found = [_underlying(injection.function)]
    else:
        own = _underlying(agent)
        home = str(getattr(own, "__module__", "")).partition(".")[0]
        found = [
            function
            for function in gc.get_objects()
            if type(function) is FunctionType
            and function.__code__.co_name == injection.tool
            and function is not own
            and function.__qualname__ != _REAL
            and _is_the_users(function, home)
        ]
    found = [function for function in found if type(function) is FunctionType]
    if not (found := [function for function in found if not function.__code__.co_flags & _GENERATES]):
        raise cannot_inject(
            f"No plain function of yours is named {injection.tool!r}, so the tool cannot be replaced.",
            "Correct the name, pass the tool as `function=`, or use the adapter of the agent's framework.",
        )
    return found


def _underlying(function: Any) -> Any:
    while inner := getattr(function, "__func__", None) or getattr(function, "func", None):
        function = inner
    return inspect.unwrap(function)


def _is_the_users(function: FunctionType, home: str) -> bool:
    """Code outside the libraries and Invar, or else in the agent's own package, which may be installed."""
    package, file = str(function.__module__).partition(".")[0], function.__code__.co_filename
    if package in sys.stdlib_module_names and file.startswith(_STANDARD):
        return False
    return package == home or not (package.startswith("invar_") or "site-packages" in file or "dist-packages" in file)


def _stand_in(function: FunctionType, tool: str) -> Any:
    real = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    real.__kwdefaults__, real.__qualname__ = function.__kwdefaults__, _REAL
    signature = inspect.signature(real)

    @contextmanager
    def visiting(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Iterator[Callable[[], Any] | None]:
        given = None
        with suppress(TypeError):  # the real function refuses these arguments too
            given = signature.bind(*arguments, **keywords).arguments
        if given is None or tool in _inside.get() or is_injecting_elsewhere():
            yield None
            return
        injection = fire(tool)
        call = ToolCall(tool, _as_arguments(given, signature), injected=injection.kind) if injection else None
        for collector in collectors():
            _visits.get(collector, []).append(Visit(tool, len(collector.calls), call))
        token = _inside.set(_inside.get() | {tool})
        try:
            yield (lambda: _outcome(injection, call)) if injection and call else None
        finally:
            _inside.reset(token)

    def plain(*arguments: Any, **keywords: Any) -> Any:
        with visiting(arguments, keywords) as outcome:
            return outcome() if outcome else real(*arguments, **keywords)

    async def awaited(*arguments: Any, **keywords: Any) -> Any:
        with visiting(arguments, keywords) as outcome:
            return outcome() if outcome else await real(*arguments, **keywords)

    return awaited if inspect.iscoroutinefunction(function) else plain


def _as_arguments(given: dict[str, Any], signature: inspect.Signature) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, value in given.items():
        if name not in ("self", "cls"):
            arguments |= value if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
    return arguments


def _outcome(injection: Injection, call: ToolCall) -> Any:
    try:
        call.output = injection.outcome()
    except Exception as error:
        call.success, call.error = False, describe_exception(error)
        raise
    return call.output


@contextmanager
def _redirected(function: FunctionType, stand_in: Callable[..., Any]) -> Iterator[None]:
    code, attributes = function.__code__, vars(function)
    had_signature = "__signature__" in attributes
    attributes.setdefault("__signature__", inspect.signature(function))  # the agent may describe its tools from it
    function.__code__ = _forwarding(code, stand_in)
    try:
        yield
    finally:
        function.__code__ = code
        if not had_signature:
            del attributes["__signature__"]


def _forwarding(code: CodeType, stand_in: Callable[..., Any]) -> CodeType:
    """Code that passes its arguments to the stand-in. Python demands that it have as many free variables as `code`."""
    cells = "".join(f"cell{number}, " for number in range(len(code.co_freevars)))
    define, wait = ("async def", "await") if code.co_flags & inspect.CO_COROUTINE else ("def", "")
    source = f"""def enclosing({cells}):
    {define} forward(*arguments, **keywords):
        if False: ({cells})
        stand_in = "STAND-IN"
        return {wait} stand_in(*arguments, **keywords)"""
    forward = compile(source, "<injected>", "exec")
    for _ in ("enclosing", "forward"):
        forward = next(constant for constant in forward.co_consts if isinstance(constant, CodeType))
    constants = tuple(stand_in if value == "STAND-IN" else value for value in forward.co_consts)
    return forward.replace(
        co_consts=constants, co_name=code.co_name, co_filename=code.co_filename, co_firstlineno=code.co_firstlineno
    )


def mark_injected(result: AgentResult, visits: list[Visit]) -> None:
    """Put the replaced calls into what the agent reported.

    The visits of a tool are paired, in order, with the agent's calls of that name. If it reported fewer, the replaced
    ones are taken to be missing: the tool's own code would have announced them, or the exception skipped that.
    """
    if not any(visit.replaced for visit in visits):
        return
    if not (result.has_trace or result.tool_calls):
        result.has_trace, result.gaps = True, [*result.gaps, Gap("the agent did not report its calls", "calls")]
    calls, added = list(result.tool_calls), list[tuple[int, int, ToolCall]]()
    for tool in {visit.tool for visit in visits if visit.replaced}:
        places = [place for place, call in enumerate(calls) if call.name == tool]
        own = [(order, visit) for order, visit in enumerate(visits) if visit.tool == tool]
        if len(places) > len(own):
            result.gaps = [*result.gaps, Gap(f"the agent reported calls of {tool} that never reached it", "calls")]
        replaced = sorted((not call.error, order) for order, visit in own if (call := visit.replaced))
        missing = {order for _, order in replaced[: max(0, len(own) - len(places))]}
        for order, visit in own:
            if order in missing and visit.replaced:
                added.append((min([visit.position, *places[:1]]), order, visit.replaced))
            elif places:
                place = places.pop(0)
                calls[place] = _merged(calls[place], visit.replaced) if visit.replaced else calls[place]
    for place, _, call in sorted(added, key=lambda entry: entry[:2], reverse=True):
        calls.insert(place, call)
        result.replies = [
            evolve(reply, calls_before=reply.calls_before + (reply.calls_before >= place)) for reply in result.replies
        ]
    result.tool_calls = calls


def _merged(reported: ToolCall, replaced: ToolCall) -> ToolCall:
    output = replaced.output if reported.output is None else reported.output
    return evolve(reported, output=output, error=reported.error or replaced.error, injected=replaced.injected)
