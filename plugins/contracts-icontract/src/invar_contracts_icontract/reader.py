"""Reads icontract's contracts, through the attributes that it documents for integrators."""

import inspect
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import icontract
from icontract import _checkers, _represent

from invar_contracts_icontract.clauses import IcontractClause
from invar_python.search import AnyOf, Breach, layers_of, note_violation, written_decorators
from invar_runtime.inspection import Contracts

_MARK = "__invar_icontract_failure__"
_KINDS = ((icontract.require, "precondition"), (icontract.ensure, "postcondition"))
_PROMISE_CHECKS = ("_assert_postconditions", "_capture_old")
_make_error = _checkers._create_violation_error
_in_progress: set[int] = set()


class _Failure(NamedTuple):
    kind: Any
    contract: Any
    values: dict[str, Any]


class IcontractReader:
    @staticmethod
    def prepare() -> None:
        _checkers._create_violation_error = _marked_error
        _represent.generate_message = _plain_message

    @staticmethod
    def before_call() -> None:
        """A call that was cut short may have left its function marked as running, and so unchecked."""
        _in_progress.clear()
        _checkers._IN_PROGRESS.set(_in_progress)

    @staticmethod
    def switched_off(function: Any, owner: type | None) -> Iterator[tuple[str, str]]:
        innermost = layers_of(function)[-1]
        name = getattr(innermost, "__name__", "")
        heirs = (
            owner.__mro__[1:] if isinstance(owner, icontract.DBCMeta) and name not in ("__init__", "__new__") else ()
        )
        overridden = [vars(base)[name] for base in heirs if name in vars(base)]
        for definition in (innermost, *(layers_of(getattr(member, "fget", member))[-1] for member in overridden)):
            for decorator, keyword in written_decorators(definition):
                for known, kind in _KINDS:
                    if decorator is known and not keyword("enabled", True):
                        advice = "Make `enabled` true for the guard, as icontract.SLOW is, or remove the contract"
                        yield kind, f"its @{known.__name__} is switched off. {advice}"

    @staticmethod
    def failed_to_check(error: BaseException) -> bool:
        codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
        return any(
            code.co_filename == _checkers.__file__ and code.co_name.startswith(_PROMISE_CHECKS) for code in codes
        )

    @staticmethod
    def contracts_of(function: Any, _owner: type | None) -> Contracts | None:
        layers = layers_of(function)
        # `functools.wraps` copies the attributes outwards, so the innermost holder is the checker.
        checker = next(
            (layer for layer in layers[::-1] if isinstance(getattr(layer, "__preconditions__", 0), list)), None
        )
        if checker is None:
            return None
        inner, snapshots = checker.__wrapped__, checker.__postcondition_snapshots__
        groups = [[IcontractClause(contract, inner) for contract in group] for group in checker.__preconditions__]
        after = [IcontractClause(postcondition, inner, snapshots) for postcondition in checker.__postconditions__]
        missing = [name for group in groups for clause in group for name in clause.missing()]
        missing += [name for clause in after for name in clause.missing("result", *(["OLD"] if snapshots else []))]
        problems = [
            f"a condition takes `{name}`, which icontract has no value for. Correct its name" for name in missing
        ]
        before: Any = [AnyOf(checker, groups)] if len(groups) > 1 else [clause for group in groups for clause in group]
        return Contracts(layers[-1], tuple(before), tuple(after), (), tuple(problems))  # type: ignore[arg-type]

    @staticmethod
    def invariants_of(cls: type) -> list[IcontractClause]:
        return [IcontractClause(invariant) for invariant in dict.fromkeys(getattr(cls, "__invariants__", ()))]

    @staticmethod
    def breach_of(error: BaseException) -> Breach | None:
        if (failure := getattr(error, _MARK, None)) is None:
            return None
        kind, contract, values = failure
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        wrappers = [frame.f_locals for frame in frames if frame.f_code.co_filename == _checkers.__file__]
        function = next((names["func"] for names in reversed(wrappers) if "func" in names), None)
        clause = IcontractClause(contract)
        hidden = ("_ARGS", "_KWARGS", "OLD", *(["self", "cls"] if _is_constructor(function) else []))
        return Breach(
            kind=kind,
            source=clause.source,
            message=clause.message,
            function=getattr(function, "__qualname__", ""),
            values={name: value for name, value in values.items() if name not in hidden or kind == "invariant"},
            clause=clause,
            is_disguised=contract.error is not None,
        )


def _is_constructor(function: object) -> bool:
    return inspect.isfunction(function) and function.__name__ in ("__init__", "__new__")


def _marked_error(contract: Any, resolved_kwargs: Any) -> BaseException:
    """icontract's errors do not say which contract failed, and with `error=` not even that one did."""
    caller = sys._getframe(1).f_code.co_name
    kind = "precondition" if "precondition" in caller else "postcondition" if "postcondition" in caller else "invariant"
    error = _make_error(contract, resolved_kwargs)
    if error is contract.error:
        # One object serves every violation, and would gather all their tracebacks.
        error = type(contract.error).__new__(type(contract.error), *contract.error.args)
        vars(error).update(vars(contract.error))
    vars(error)[_MARK] = _Failure(kind, contract, resolved_kwargs)
    if kind == "postcondition":
        note_violation(error)
    return error


def _plain_message(contract: Any, resolved_kwargs: Any) -> str:
    """icontract's own parses the source again, evaluates each part of the condition, and prints every value."""
    return f"{contract.location}: {contract.description or 'a condition does not hold'}"
