"""The searcher. The solver only proposes inputs: each counts once it has run in plain CPython, in a clean process."""

import mmap
from collections.abc import Iterator
from typing import Any

from invar_core import Basis, from_plain, to_plain
from invar_python.inputs import has_builder
from invar_python.search import (
    Choice,
    CopyFailed,
    Effort,
    OneOf,
    Recipe,
    Record,
    Scalar,
    Search,
    Shape,
    Verdict,
    decode,
    encode,
    run_in_copy,
)
from invar_verify_crosshair.engine import Explored, explore

_PROPOSAL_BYTES = 2**20
_GRACE_SECONDS = 5


def solve(search: Search) -> Effort:
    if has_builder(search.shape):
        return Effort(None, "it cannot see inside a library's values")
    # Shared with the copy, so that its proposals outlive a crash of the solver.
    with mmap.mmap(-1, _PROPOSAL_BYTES) as proposals:

        def propose(recipe: Recipe, is_suspect: bool) -> bool:
            """True when the search can stop."""
            if not search.wants(recipe) or len(line := encode(recipe).encode() + b"\n") > _PROPOSAL_BYTES // 100:
                return False
            proposals.write(line)
            return is_suspect and search.try_once(recipe).verdict in _ENDING

        def work() -> Any:
            with search.running():
                return to_plain(explore(search, propose))

        try:
            explored = run_in_copy(work, search.budget.solving_seconds + _GRACE_SECONDS)
            effort = _effort(search, from_plain(explored, Explored))
        except CopyFailed as failure:
            effort = Effort(None, f"the solver failed ({str(failure)[:200]})")
        lines = proposals[: proposals.find(b"\0", 0)].split(b"\n")[:-1]
    for line in lines:
        search.attempt(decode(line.decode()))
    return effort


_ENDING = (Verdict.FOUND, Verdict.EXHAUSTED, Verdict.STOPPED)


def _effort(search: Search, explored: Explored) -> Effort:
    if not explored.passed:
        return Effort(None, "it followed no valid path to its end")
    if explored.is_complete and search.constants.is_self_contained and all(_exactly_modelled(search.shape, set())):
        return Effort(Basis.PROVED, f"every path, {explored.passed} in all")
    return Effort(Basis.SEARCHED, f"{explored.passed} of its paths")


def _exactly_modelled(shape: Shape, seen: set[Shape]) -> Iterator[bool]:
    """Floats, text and collections are modelled loosely or only up to a size, so they never give a proof.

    Nor does a class with subclasses, which may behave otherwise.
    """
    if shape in seen:
        return
    seen.add(shape)
    if isinstance(shape, Record):
        is_data = any(hasattr(shape.factory, mark) for mark in ("__dataclass_fields__", "__attrs_attrs__", "_fields"))
        yield shape.is_transparent and (shape.factory is None or (is_data and not shape.factory.__subclasses__()))
        for field in shape.fields:
            yield from _exactly_modelled(field.shape, seen)
    elif isinstance(shape, OneOf):
        yield shape.is_complete
        for member in shape.members:
            yield from _exactly_modelled(member, seen)
    else:
        yield shape.is_complete if isinstance(shape, Choice) else isinstance(shape, Scalar) and shape.kind is int
