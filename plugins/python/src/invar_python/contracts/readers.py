"""Reading contracts from live objects, whichever library they were written with."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from attrs import field, frozen

from invar_core import resolve
from invar_runtime.inspection import Contracts


@frozen(kw_only=True)
class Breach:
    """What a library's exception says. `source` is the predicate's text, and `function` is whose contract it is."""

    kind: Literal["precondition", "postcondition", "invariant"]
    source: str
    message: str = ""
    function: str = ""
    values: Mapping[str, Any] = field(factory=dict)
    clause: Any = None


class ContractReader(Protocol):
    """A class or module with these functions. Its clauses have what `invar_runtime.inspection.Clause` offers tools."""

    def contracts_of(self, function: Any, owner: type | None) -> Contracts | None:
        """What the library checks around a function, given with all its decorators; None if nothing."""

    def invariants_of(self, cls: type) -> Sequence[Any]:
        """The clauses that the library checks on instances. Each `holds({"self": instance})`."""

    def breach_of(self, error: BaseException) -> Breach | None:
        """None for an exception that is no violation of the library's contracts."""


def readers_in_use(libraries: Mapping[str, str]) -> list[ContractReader]:
    """Only those whose library the project has imported, since importing one takes time."""
    return [resolve(address) for name, address in libraries.items() if name in sys.modules]
