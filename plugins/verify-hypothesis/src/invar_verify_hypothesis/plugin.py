"""What the verify-hypothesis plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import InputType, Searcher


@hookimpl
def invar_searchers() -> Iterator[Searcher]:
    yield Searcher(
        name="hypothesis",
        summary="Samples inputs: boundary values, random values, and variations of the valid ones.",
        search="invar_verify_hypothesis.sampling:sample",
        order=10,
    )


@hookimpl
def invar_input_types() -> Iterator[InputType]:
    registered = "invar_verify_hypothesis.input_type:registered_shape"
    yield InputType(
        name="hypothesis",
        summary="Hypothesis's strategies, the types that have one registered, and whatever else from_type builds.",
        shape=registered,
        instances=registered,
        fallback="invar_verify_hypothesis.input_type:library_shape",
        order=70,
    )
