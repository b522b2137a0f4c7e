"""Telling a call that is working through a long `range` from one that may never end.

The stack is sampled while the call runs. If one frame stayed in one `for … in range(…)` over the later half of the
samples, and its loop variable only moved one way, then the time went into that loop, and the loop has an end.
"""

import ast
import linecache
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from types import FrameType
from typing import NamedTuple

from invar_python.confinement.ownership import callers

_MIN_SAMPLES = 8


class _Position(NamedTuple):
    line: int
    integers: dict[str, int]


class Progress:
    def __init__(self) -> None:
        self._samples: list[dict[FrameType, _Position]] = []

    def sample(self, innermost: FrameType | None) -> None:
        self._samples.append({frame: _position_of(frame) for frame in callers(innermost)})

    def was_in_a_counted_loop(self) -> bool:
        if len(self._samples) < _MIN_SAMPLES:
            return False
        samples = self._samples[-max(len(self._samples) // 2, _MIN_SAMPLES) :]
        for frame in samples[0]:
            # A generator is off the stack while its item is used.
            positions = [sample[frame] for sample in samples if frame in sample]
            moving = {name for name in positions[0].integers if _moves_one_way(name, positions)}
            if moving and len(positions) >= _MIN_SAMPLES:
                for name, lines in _counted_loops(frame.f_code.co_filename):
                    if name in moving and all(position.line in lines for position in positions):
                        return True
        return False


def _position_of(frame: FrameType) -> _Position:
    integers = {name: value for name, value in frame.f_locals.items() if type(value) is int}
    return _Position(frame.f_lineno or 0, integers)


def _moves_one_way(name: str, positions: list[_Position]) -> bool:
    values = [position.integers[name] for position in positions if name in position.integers]
    directions = [later > earlier for earlier, later in pairwise(values) if later != earlier]
    # It must still be moving at the end, or it may have stuck in one round.
    return len(set(directions)) == 1 and values[len(values) // 2] != values[-1]


def _counted_loops(file: str) -> Iterator[tuple[str, range]]:
    """The variable and the lines of each loop over a `range`."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            for loop in getattr(node, "generators", [node]):
                match getattr(loop, "target", None), getattr(loop, "iter", None):
                    case ast.Name(name), ast.Call(ast.Name("range")) if isinstance(node, ast.stmt | ast.expr):
                        yield name, range(node.lineno, (node.end_lineno or node.lineno) + 1)
