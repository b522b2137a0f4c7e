"""What the audit asks of a worker, and gets back. The guard's own process imports this, so it imports no engine."""

from typing import Any

from attrs import define, field, frozen

from invar_core import Basis
from invar_python import FunctionAddress, ModuleAddress, SearchRequest
from invar_verify_strength.weakening.codes import CONTRACT

_WEAKEST_FIRST = (Basis.SAMPLED, Basis.SEARCHED, Basis.OBSERVED)


@frozen(kw_only=True)
class ContractEdit:
    """One contract at the base and today, and what their sources say of the edit. `old_module` is the base's.

    One that `is_bare` is a method that only its class's invariant checked. Code that `imports_late` does so as it runs.
    """

    old_module: ModuleAddress
    old: FunctionAddress
    new: FunctionAddress | None
    is_verified: bool
    is_bare: bool
    is_class: bool
    inputs_differ: bool
    results_differ: bool
    imports_late: bool
    runs_body: bool


@frozen(kw_only=True)
class ComparisonRequest:
    search: SearchRequest
    commit: str
    edits: list[ContractEdit]


@frozen
class Witnessed:
    """A way in which a contract is weaker."""

    code: str
    message: str
    evidence: dict[str, Any]


@define
class Answer:
    """`doubts` say what could not be compared, and `efforts` what was."""

    found: list[Witnessed] = field(factory=list)
    doubts: list[str] = field(factory=list)
    efforts: dict[str, Basis] = field(factory=dict)
    is_repeatable: bool = True

    @property
    def basis(self) -> Basis | None:
        return next((basis for basis in _WEAKEST_FIRST if basis in self.efforts.values()), None)

    def report(self, message: str, code: str = CONTRACT, **evidence: Any) -> None:
        self.found.append(Witnessed(code, message, evidence))
