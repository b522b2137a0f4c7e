"""When a class invariant is checked: between calls, which is while no method is running on the object.

An object may be inconsistent inside a method. So a call that overlaps another is not checked, whether the object made
it on itself, or a second thread or task did, which may be waiting for the object's lock. The last call to leave checks.
"""

import os
from _thread import RLock, get_ident

from invar_runtime._clause import Clause
from invar_runtime._errors import ContractDefinitionError
from invar_runtime._nesting import evaluate

OWN_CLAUSES = "__invar_invariants__"

# By the object's id. A visit keeps its object, and so that id, alive.
_visits: "dict[int, list[Visit]]" = {}
_lock = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def invariants_of(cls: type) -> tuple[Clause, ...]:
    """The `@invariant` clauses of a class, those of its bases first."""
    return tuple(clause for base in reversed(cls.__mro__) for clause in vars(base).get(OWN_CLAUSES, ()))


def check_now(instance: object, method: str) -> None:
    with Visit(instance, method, is_constructor=True):
        pass


class Visit:
    """One call on an object. An exception passes through unchecked, so that no violation hides it."""

    __slots__ = ("_checking_thread", "_instance", "_is_constructor", "_method", "_peers")

    def __init__(self, instance: object, method: str, is_constructor: bool) -> None:
        self._instance, self._method, self._is_constructor = instance, method, is_constructor
        self._checking_thread: int | None = None

    def __enter__(self) -> None:
        with _lock:
            self._peers = _visits.setdefault(id(self._instance), [])
            self._peers.append(self)
            # Only a call that is alone checks, so it is the first. This one may change what that is reading.
            if self._peers[0]._checking_thread != get_ident():
                self._peers[0]._checking_thread = None
        if not self._is_constructor:
            try:
                self._check_if_alone()
            except BaseException as error:
                self._leave()
                error.add_note("this was before the call, so something else changed the object")
                raise

    def __exit__(self, raised: object, *_: object) -> None:
        try:
            if raised is None:
                self._check_if_alone()
        finally:
            self._leave()

    def _leave(self) -> None:
        with _lock:
            self._peers.remove(self)
            if not self._peers:
                del _visits[id(self._instance)]

    def _check_if_alone(self) -> None:
        self._checking_thread = get_ident()
        try:
            if len(self._peers) == 1:
                self._check()
        except Exception:
            if self._checking_thread is not None:
                raise
        finally:
            self._checking_thread = None

    def _check(self) -> None:
        for clause in invariants_of(type(self._instance)):
            if clause.problem:
                raise ContractDefinitionError(clause.problem)
            try:
                verdict = evaluate(clause.binding.call, self._instance)
            except Exception as error:
                clause.annotate(error)
                raise
            if verdict is not True and not clause.accepts(verdict):
                violation = clause.violation(verdict, {"self": self._instance})
                violation.function = self._method
                raise violation
