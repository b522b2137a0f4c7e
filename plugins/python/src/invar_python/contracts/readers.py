"""Reading contracts from live objects, whichever library they were written with."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

from attrs import field, frozen

from invar_core import resolve
from invar_python import uninstalled
from invar_python.calling.completion import layers_of
from invar_python.contracts.documented import documented_exceptions
from invar_python.engine.inputs.predicates import PREDICATES
from invar_runtime import InvariantViolation, PreconditionViolation, inspection
from invar_runtime.inspection import Contracts


@frozen(kw_only=True)
class Breach:
    """What a library's exception says. `source` is the predicate's text, and `function` is whose contract it is.

    An "exception" is one that the contract forbids, and is the `__cause__`. An "effect" is forbidden input or output.
    A breach `is_disguised` when its contract chose an exception of its own, which callers may declare and pass on.
    """

    kind: Literal["precondition", "postcondition", "invariant", "exception", "effect"]
    source: str
    message: str = ""
    function: str = ""
    values: Mapping[str, Any] = field(factory=dict)
    clause: Any = None
    is_disguised: bool = False


class ContractReader(Protocol):
    """A class or module with these functions. Its clauses have what `invar_runtime.inspection.Clause` offers tools.

    It may also have those that `extras` names, which docs/contract-libraries.md describes.
    """

    def contracts_of(self, function: Any, owner: type | None) -> Contracts | None:
        """What the library checks around a function, given with all its decorators; None if nothing."""

    def invariants_of(self, cls: type) -> Sequence[Any]:
        """The clauses that the library checks on instances. Each `holds({"self": instance})`."""

    def breach_of(self, error: BaseException) -> Breach | None:
        """None for an exception that is no violation of the library's contracts."""


Extra = Literal["prepare", "before_call", "switched_off", "failed_to_check", "forbids", "examples_of", "dispatcher_of"]

# Inputs are built far from the payload, and a worker serves one project.
_in_use: list[ContractReader] = []
_unread: list[str] = []
NOTED_VIOLATIONS: list[BaseException] = []


def readers_in_use(libraries: Mapping[str, str]) -> list[ContractReader]:
    """Only those whose library the project has imported, since importing one takes time. The rest here uses them."""
    _in_use[:] = [resolve(address) for name, address in libraries.items() if sys.modules.get(name)]
    _unread[:] = [name for name in uninstalled.CONTRACT_DECORATORS if sys.modules.get(name) and name not in libraries]
    PREDICATES.on_arguments = lambda *place: getattr(contracts_of(*place), "preconditions", ())
    PREDICATES.on_results = lambda *place: getattr(contracts_of(*place), "postconditions", ())
    PREDICATES.on_instances = invariants_of
    PREDICATES.body_of = lambda function: getattr(inspection.contracts_of(function), "function", None)
    for prepare in extras("prepare"):
        prepare()
    return list(_in_use)


def extras(name: Extra) -> list[Callable[..., Any]]:
    return [getattr(reader, name) for reader in _in_use if hasattr(reader, name)]


def missing_plugin(definition: Any) -> str:
    """Why a function or class cannot be verified, if a library whose plugin is not installed has wrapped it."""
    if not _unread:
        return ""
    is_class = isinstance(definition, type)
    parts = [member for base in definition.__mro__ for member in vars(base).values()] if is_class else [definition]
    for layer in (layer for part in parts for layer in layers_of(getattr(part, "__func__", part))):
        home = getattr(layer, "__globals__", {}).get("__name__", type(layer).__module__).partition(".")[0]
        if home in _unread:
            return f"it has contracts written with {home}. {uninstalled.no_contract_reader(home)}"
    return ""


def note_violation(error: BaseException) -> None:
    """A reader calls it as a postcondition fails, so that a decorator which swallows the exception hides nothing."""
    NOTED_VIOLATIONS[-100:] = [*NOTED_VIOLATIONS[-99:], error]


def contracts_of(function: Any, owner: type | None = None) -> Contracts | None:
    """The clauses of every library in use, and of invar_runtime."""
    own = inspection.contracts_of(function)
    if not _in_use:
        return own
    function = function.fget if isinstance(function, property) else getattr(function, "__func__", function)
    others = [found for reader in _in_use if (found := reader.contracts_of(function, owner))]
    if not others:
        return own
    parts = [*others, own] if own else others
    raises = tuple(dict.fromkeys(kind for part in parts for kind in part.raises))
    return Contracts(
        parts[0].function,
        tuple(clause for part in parts for clause in part.preconditions),
        tuple(clause for part in parts for clause in part.postconditions),
        raises or documented_exceptions(parts[0].function, owner),
        tuple(problem for part in parts for problem in part.problems),
    )


def invariants_of(cls: type) -> list[Any]:
    return [clause for reader in _in_use for clause in reader.invariants_of(cls)]


def breach_of(error: BaseException) -> Breach | None:
    """For a violation of any library in use, or of a clause of invar_runtime."""
    if isinstance(clause := getattr(error, "__dict__", {}).get("clause"), inspection.Clause):
        violation: Any = error
        kinds: dict[type, Any] = {PreconditionViolation: "precondition", InvariantViolation: "invariant"}
        return Breach(
            kind=kinds.get(type(error), "postcondition"),
            source=clause.source,
            message=clause.message,
            function=violation.function,
            values=getattr(error, "values", {}),
            clause=clause,
        )
    return library_breach_of(error)


def library_breach_of(error: BaseException) -> Breach | None:
    return next((breach for reader in _in_use if (breach := reader.breach_of(error))), None)
