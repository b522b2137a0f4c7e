"""What the contracts-deal plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import ContractLibrary

_DECORATORS = ("pre", "post", "ensure", "raises", "reason", "safe", "pure", "has", "example", "inherit", "dispatch")


@hookimpl
def invar_contract_libraries() -> Iterator[ContractLibrary]:
    yield ContractLibrary(
        name="deal",
        summary="Verifies contracts that are written with deal.",
        reader="invar_contracts_deal.reader:DealReader",
        decorators=tuple(f"deal.{name}" for name in _DECORATORS),
        class_decorators=("deal.inv",),
        are_inherited=True,
    )
