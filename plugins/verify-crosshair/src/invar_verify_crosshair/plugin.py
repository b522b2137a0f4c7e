"""What the verify-crosshair plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import Searcher


@hookimpl
def invar_searchers() -> Iterator[Searcher]:
    yield Searcher(
        name="crosshair",
        summary="Explores the function's paths with a solver.",
        search="invar_verify_crosshair.solving:solve",
        order=20,
    )
