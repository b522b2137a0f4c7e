"""What the contracts-icontract plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import ContractLibrary


@hookimpl
def invar_contract_libraries() -> Iterator[ContractLibrary]:
    yield ContractLibrary(
        name="icontract",
        summary="Verifies contracts that are written with icontract.",
        reader="invar_contracts_icontract.reader:IcontractReader",
        decorators=("icontract.require", "icontract.ensure"),
        class_decorators=("icontract.invariant",),
        are_inherited=True,
        environment=(("ICONTRACT_SLOW", "1"),),
    )
