"""Whether a search's inputs ran all of a function. If not, the project's tests may know better ones."""

import dis
import sys
from types import CodeType, FrameType
from typing import Any

from invar_python.engine.search import Search
from invar_python.engine.trials import Verdict

_MAX_REPLAYS = 400


def leaves_lines_unreached(search: Search, code: CodeType) -> bool:
    """A `raise` does not count, since preconditions often rule it out. Call it inside `search.running()`."""
    instructions = list(dis.get_instructions(code))
    start = next(index for index, instruction in enumerate(instructions) if instruction.opname == "RESUME") + 1
    places = [(step.opname, step.positions) for step in instructions[start:] if step.positions]
    left = {place.lineno for _, place in places if place.lineno} - {code.co_firstlineno}
    for name, place in places:
        if name == "RAISE_VARARGS" and place.lineno and place.end_lineno:
            left -= set(range(place.lineno, place.end_lineno + 1))

    def trace(frame: FrameType, _event: str, _argument: object) -> Any:
        if frame.f_code is not code:
            return None
        left.discard(frame.f_lineno)
        return trace

    earlier = sys.gettrace()
    for recipe in search.valid[::-1][:_MAX_REPLAYS]:  # the rare ones were found last
        sys.settrace(trace)
        try:
            verdict = search.try_once(recipe).verdict
        finally:
            sys.settrace(earlier)
        if not left or verdict == Verdict.EXHAUSTED:
            return False
    return True
