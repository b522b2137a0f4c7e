"""What the inputs-numpy plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import InputType

# After a strategy that the user gave or registered, and before the constraints in `Annotated`.
_ORDER = 75


@hookimpl
def invar_input_types() -> Iterator[InputType]:
    yield InputType(
        name="numpy",
        summary="Arrays and scalars of numpy.",
        shape="invar_inputs_numpy.arrays:array_shape",
        limits="invar_inputs_numpy.conditions:limits",
        modules=("numpy",),
        order=_ORDER,
    )
    yield InputType(
        name="pandas",
        summary="Series and data frames, with the columns of their doctests or schema.",
        shape="invar_inputs_numpy.frames:frame_shape",
        modules=("pandas",),
        order=_ORDER,
    )
