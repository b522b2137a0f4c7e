"""What the inputs-pydantic plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import InputType


@hookimpl
def invar_input_types() -> Iterator[InputType]:
    yield InputType(
        name="annotated-types",
        summary="Values within the constraints in Annotated.",
        shape="invar_inputs_pydantic.constraints:annotated_shape",
        order=80,
    )
    yield InputType(
        name="pydantic",
        summary="Pydantic's models, dataclasses and own types.",
        shape="invar_inputs_pydantic.models:own_type_shape",
        instances="invar_inputs_pydantic.models:model_shape",
        modules=("pydantic",),
    )
