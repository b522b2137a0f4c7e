"""What the verify-hypothesis plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import Searcher


@hookimpl
def invar_searchers() -> Iterator[Searcher]:
    yield Searcher(
        name="hypothesis",
        summary="Samples inputs: boundary values, random values, and variations of the valid ones.",
        search="invar_verify_hypothesis.sampling:sample",
        order=10,
    )
