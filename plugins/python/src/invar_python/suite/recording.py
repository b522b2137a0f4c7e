"""Noting which watched functions a test reaches, and with what arguments.

The body of each is put inside a `with` as its file is imported. Unlike a profiler, that slows no other code, sees
every thread, and is entered once by a generator. It also sees whether the call raised.
"""

import ast
import builtins
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import islice
from typing import Any

from invar_core import Masker
from invar_python.engine.inputs.capture import calls_on_seen_objects, capture_call, watching_objects

_HOOK = "__invar_watch__"
_MAX_CALLS = 300
_FEW_CALLS = 20
_MAX_CALL_LENGTH = 50_000
# So that one test's loop leaves room for the others.
_MAX_TRIES_IN_A_TEST = 40
_UNSEEN_OBJECT = '["state",'
_UNRECORDED = nullcontext()

_Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Recorder:
    """`calls` has, by subject, each distinct call with whether it raised. Without a `masker`, it stays empty."""

    def __init__(self, subjects: Collection[str], masker: Masker | None) -> None:
        self.calls: dict[str, dict[str, bool]] = {subject: {} for subject in subjects}
        self._masker = masker
        self._entries: Counter[str] = Counter()
        self._capturing: set[int] = set()
        self._profiling: ExitStack | None = None
        self._watch_anew: Callable[[], None] = lambda: None
        self._receivers: dict[str, str] = {}
        setattr(builtins, _HOOK, self._on_entry)

    def watch(self, path: str, tree: ast.Module) -> None:
        for name, definition in _definitions(tree, ""):
            # A definition that a later one replaces has its line in its name.
            for subject in self.calls.keys() & {f"{path}::{name}", f"{path}::{name}@{definition.lineno}"}:
                _wrap_body(definition, subject)
                if "." in name:
                    self._watch_objects()
                    self._receivers[subject] = _receiver_of(definition)

    def close(self) -> None:
        """A method that the tests seldom called also gets the objects that the tests made of its class."""
        if not (self._profiling and self._masker):
            return
        self._profiling.close()
        for subject, receiver in self._receivers.items():
            path, _, name = subject.partition("::")
            if receiver and len(self.calls[subject]) < _FEW_CALLS:
                seen = dict.fromkeys(calls_on_seen_objects(path, name.rpartition(".")[0], receiver))
                for call in islice((call for call in seen if self._may_keep(call)), _MAX_TRIES_IN_A_TEST):
                    self.calls[subject].setdefault(call, True)  # nothing says that it is a valid call

    def _may_keep(self, call: str) -> bool:
        return len(call) <= _MAX_CALL_LENGTH and self._masker is not None and self._masker.text(call) == call

    def _watch_objects(self) -> None:
        """It slows the tests several times, so it waits for a watched method, or a call with an object."""
        if self._masker and not self._profiling and threading.current_thread() is threading.main_thread():
            self._profiling = ExitStack()
            self._watch_anew = self._profiling.enter_context(watching_objects())

    def take_reached(self) -> tuple[str, ...]:
        """The subjects that were entered since it was last asked."""
        self._watch_anew()
        reached, self._entries = self._entries, Counter()
        return tuple(sorted(reached))

    def has_calls(self, count: int = _MAX_CALLS) -> bool:
        return all(len(calls) >= count for calls in self.calls.values())

    def _on_entry(self, subject: str, arguments: dict[str, Any]) -> AbstractContextManager[None]:
        if (thread := threading.get_ident()) in self._capturing:  # capturing an object may call its methods
            return _UNRECORDED
        self._entries[subject] += 1
        calls, call = self.calls[subject], None
        if self._masker is None or self._entries[subject] > _MAX_TRIES_IN_A_TEST or len(calls) >= _MAX_CALLS:
            return _UNRECORDED
        self._capturing.add(thread)
        try:
            with suppress(Exception):  # the test must go on as if it were not watched
                call = capture_call(arguments)
        finally:
            self._capturing.discard(thread)
        if call is None or call in calls or not self._may_keep(call):
            return _UNRECORDED
        if _UNSEEN_OBJECT in call:
            self._watch_objects()
        return _noting_end(calls, call)


@contextmanager
def _noting_end(calls: dict[str, bool], call: str) -> Iterator[None]:
    calls[call] = False
    try:
        yield
    except BaseException as error:
        calls[call] = not isinstance(error, GeneratorExit)
        raise


def _definitions(node: ast.AST, prefix: str) -> Iterator[tuple[str, _Definition]]:
    """Each with its name as `Function.name` has it."""
    for child in list(ast.iter_child_nodes(node)):
        if isinstance(child, _Definition | ast.ClassDef):
            yield from _definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, prefix)
        if isinstance(child, _Definition):
            roles = (getattr(decorator, "attr", "") for decorator in child.decorator_list)
            yield prefix + child.name + "".join(f".{role}" for role in roles if role in ("setter", "deleter")), child


def _receiver_of(method: _Definition) -> str:
    names = [parameter.arg for parameter in (*method.args.posonlyargs, *method.args.args)]
    return "self" if names[:1] == ["self"] and method.name != "__init__" else ""


def _wrap_body(definition: _Definition, subject: str) -> None:
    given = definition.args
    parameters = filter(None, (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg))
    names = [parameter.arg for parameter in parameters][definition.name in ("__init__", "__new__") :]
    entries = ", ".join(f"{name!r}: {name}" for name in names)
    wrapper: Any = ast.parse(f"with {_HOOK}({subject!r}, {{{entries}}}): pass").body[0]
    for node in ast.walk(wrapper):
        ast.copy_location(node, definition.body[0])
    start = ast.get_docstring(definition, clean=False) is not None
    wrapper.body = definition.body[start:] or wrapper.body
    definition.body[start:] = [wrapper]
