"""What the inputs-returns plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import InputType


@hookimpl
def invar_input_types() -> Iterator[InputType]:
    yield InputType(
        name="returns",
        summary="Each side of Result, Maybe and the other containers of returns.",
        shape="invar_inputs_returns.containers:container_shape",
        modules=("returns",),
    )
