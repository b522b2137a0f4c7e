"""Reads deal's contracts. Its public introspection leaves out too much, so this uses its internals."""

import inspect
import socket
import sys
import traceback
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import deal
from deal._runtime import _contracts, _dispatch, _has_patcher, _inherit, _invariant, _validators
from deal._state import state

from invar_contracts_deal.clauses import MARK, AnyImplementation, DealClause, Form
from invar_python.search import Breach, layers_of, note_violation, written_decorators
from invar_runtime.inspection import Contracts

_FORMS: dict[str, Form] = {"pres": "pre", "posts": "post", "ensures": "ensure", "reasons": "reason"}
_make_exception = _validators.Validator._exception
_RUNNERS = [getattr(_contracts.Contracts, f"_run_{kind}").__code__ for kind in ("sync", "async", "iter")]
_streams: list[Any] = []


class _Failure(NamedTuple):
    validator: Any
    values: dict[str, Any]
    holder: Any


class DealReader:
    @staticmethod
    def prepare() -> None:
        _validators.Validator._exception = _marked_exception  # type: ignore[method-assign,assignment]
        _streams[:] = sys.stdout, sys.stderr, socket.socket
        state.debug, state.color = True, False
        _restore_names(_invariant.InvariantedClass)

    @staticmethod
    def before_call() -> None:
        state.debug = True
        # A recursive function under `has` leaves deal's stand-ins in place for good.
        sys.stdout, sys.stderr, socket.socket = _streams  # type: ignore[misc]

    @staticmethod
    def switched_off(function: Any, _owner: type | None) -> Iterator[tuple[str, str]]:
        if state.removed and any(
            getattr(decorator, "__module__", "").startswith("deal.")
            for decorator, _ in written_decorators(layers_of(function)[-1])
        ):
            advice = "Call that only where the program starts"
            yield "precondition", f"deal.disable(permament=True) has removed its contracts. {advice}"

    @staticmethod
    def failed_to_check(error: BaseException) -> bool:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        running = next((frame.f_locals for frame in frames if frame.f_code in _RUNNERS), {})
        # With no frame of its own the predicate was never entered: it has no default for an omitted argument.
        was_entered = frames[-1].f_code.co_filename != _validators.__file__ or not isinstance(error, TypeError)
        validator = running.get("validator")
        return was_entered and validator is not None and validator not in running["self"].pres

    @staticmethod
    def forbids(function: Any, effect: str) -> str:
        """deal's linter objects to these effects, though its wrapper lets them pass."""
        patchers = [holder.patcher for holder in _holders(layers_of(function)) if holder.patcher]
        for patcher in patchers:
            is_socket = effect.startswith("open a socket")
            if not patcher.has_io or (is_socket and not patcher.has_network):
                return "@deal.has"
        return ""

    @staticmethod
    def contracts_of(function: Any, owner: type | None) -> Contracts | None:
        if isinstance(function, _inherit.Inherit):
            function = getattr(inherited := function._patch(), "__func__", inherited)
        layers = layers_of(function)
        if dispatcher := next((layer for layer in layers if isinstance(layer, _dispatch.Dispatch)), None):
            return _of_dispatcher(dispatcher, owner)
        holders = list(_holders(layers))
        if not holders:
            return None
        before: Any = [clause for holder in holders for clause in _clauses(holder, "pres")]
        after: Any = [clause for holder in reversed(holders) for clause in _clauses(holder, "posts", "ensures")]
        reasons = [clause for holder in holders for clause in _clauses(holder, "reasons")]
        raises = [kind for holder in holders for declared in holder.raises for kind in declared.exceptions]
        raises += [reason.event for holder in holders for reason in holder.reasons]
        problems = tuple(clause.problem for clause in (*before, *after, *reasons) if clause.problem)
        return Contracts(layers[-1], tuple(before), tuple(after), tuple(dict.fromkeys(raises)), problems)

    @staticmethod
    def invariants_of(cls: type) -> list[DealClause]:
        return [DealClause("inv", validator, None) for validator in getattr(cls, _invariant.ATTR, ())]

    @staticmethod
    def examples_of(function: Any) -> list[DealClause]:
        holders = _holders(layers_of(function))
        return [DealClause("example", example, None) for holder in holders for example in holder.examples]

    @staticmethod
    def dispatcher_of(module: ModuleType, line: int) -> str:
        for name, value in vars(module).items():
            for implementation in value._functions if isinstance(value, _dispatch.Dispatch) else ():
                lines, first = inspect.getsourcelines(implementation)
                if inspect.getmodule(implementation) is module and first <= line < first + len(lines):
                    return name
        return ""

    @staticmethod
    def breach_of(error: BaseException) -> Breach | None:
        is_disguised = not isinstance(error, deal.ContractError)
        if failure := getattr(error, MARK, None):
            return _breach(error, failure, is_disguised=is_disguised)
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if frames and frames[-1].f_code.co_filename == _has_patcher.__file__:
            effect = "wrote to stdout or stderr" if frames[-1].f_code.co_name == "write" else "opened a socket"
            return Breach(kind="effect", source="@deal.has", message=effect)
        if isinstance(error, deal.NoMatchError) and error.exceptions:
            first = _breach(error.exceptions[0], getattr(error.exceptions[0], MARK), is_disguised=True)
            source = " or ".join(f"({getattr(exception, 'source', '')})" for exception in error.exceptions)
            name = frames[-1].f_locals["self"].__qualname__
            return Breach(kind="precondition", source=source, function=name, values=first.values, is_disguised=True)
        return None


def _holders(layers: list[Any]) -> Iterator[Any]:
    """`functools.wraps` copies deal's attribute to wrappers that are not deal's."""
    for layer in layers:
        holder = getattr(layer, _contracts.ATTR, None)
        if isinstance(holder, _contracts.Contracts) and holder.wrapped is layer:
            yield holder


def _clauses(holder: Any, *lists: str) -> Iterator[DealClause]:
    for name in lists:
        for validator in getattr(holder, name):
            if callable(validator.raw_validator):
                validator.init()  # or a solver's first path would differ from the others
            yield DealClause(_FORMS[name], validator, holder.func)


def _of_dispatcher(dispatcher: Any, owner: type | None) -> Contracts:
    """Its own body never runs. It accepts what any implementation accepts, and their contracts are a callee's."""
    parts = [DealReader.contracts_of(function, owner) for function in dispatcher._functions]
    groups: Any = [part.preconditions if part else () for part in parts]
    accepted: Any = (AnyImplementation(dispatcher, groups),) if groups and all(groups) else ()
    raises = tuple(kind for part in parts if part for kind in part.raises)
    return Contracts(dispatcher, accepted, (), raises, () if parts else ("nothing is registered with it",))


def _marked_exception(validator: Any, **details: Any) -> Exception:
    """With `exception=`, nothing else tells a violation from any other error."""
    error = _make_exception(validator, **details)
    holder = _running_holder(inspect.currentframe())
    setattr(error, MARK, _Failure(validator, details.get("params") or {}, holder))
    if holder and validator in (*holder.posts, *holder.ensures):
        note_violation(error)
    return error


def _running_holder(frame: FrameType | None) -> Any:
    frame = frame and frame.f_back
    while frame and frame.f_code.co_filename == _validators.__file__:
        frame = frame.f_back
    return frame.f_locals["self"] if frame and frame.f_code.co_filename == _contracts.__file__ else None


def _breach(error: BaseException, failure: _Failure, *, is_disguised: bool) -> Breach:
    validator, values, holder = failure
    name = getattr(holder.func, "__qualname__", "") if holder else ""
    if isinstance(validator, _validators.RaisesValidator):
        listed = ", ".join(kind.__name__ for kind in validator.exceptions)
        return Breach(kind="exception", source=f"@deal.raises({listed})", function=name)
    forms = (form for attribute, form in _FORMS.items() if validator in getattr(holder, attribute, ()))
    form: Form = next(forms, "inv" if isinstance(validator, _validators.InvariantValidator) else "pre")
    clause = DealClause(form, validator, holder and holder.func)
    values = {name: value for name, value in values.items() if value is not inspect.Parameter.empty}
    if form == "post":
        values = {"result": next(iter(values.values()), None)}
    kinds: dict[Form, Any] = {"pre": "precondition", "inv": "invariant", "reason": "exception"}
    return Breach(
        kind=kinds.get(form, "postcondition"),
        source=f"@deal.reason({validator.event.__name__}, {clause.source})" if form == "reason" else clause.source,
        message=error.args[0] if error.args and type(error.args[0]) is str else "",
        function=name,
        values=values,
        clause=clause,
        is_disguised=is_disguised,
    )


def _restore_names(base: type) -> None:
    """`deal.inv` swaps a class for a subclass that seems to be deal's, so no input could be built or written."""
    cls: type
    for cls in type.__subclasses__(base):
        if cls.__module__ == _invariant.__name__:
            written = cls.__bases__[-1]
            for name in ("__module__", "__name__", "__qualname__", "__doc__"):
                setattr(cls, name, getattr(written, name))
        _restore_names(cls)
