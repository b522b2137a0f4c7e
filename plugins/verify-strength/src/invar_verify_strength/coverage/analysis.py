"""The job that has coverage.py say which lines and branches of one file were missed."""

import io
import json
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from coverage import Coverage

from invar_core import Basis, Check, Outcome, from_plain
from invar_python import findings
from invar_verify_strength.coverage.requests import KIND, AnalysisRequest, Reach
from invar_verify_strength.sources import Source, source_of

Arcs = Sequence[Sequence[int]]


def run(payload: dict[str, Any]) -> Any:
    request = from_plain(payload, AnalysisRequest)
    data = reach_of(Path(request.path), source_of(request.path), request.arcs, request.functions)
    return findings([Check(request.path, KIND, Outcome.HELD, Basis.OBSERVED)], read=[request.path], data=data)


def reach_of(file: Path, source: Source, arcs: Arcs, lines: dict[str, int]) -> dict[str, Reach]:
    """The lines and branches of the body of each function at one of `lines`. What runs at import is left out."""
    measured = _measured(str(file.resolve()), arcs)
    return {name: _within(measured, source, line) for name, line in lines.items()}


def _measured(file: str, arcs: Arcs) -> Any:
    meter = Coverage(data_file=None, config_file=False, branch=True)
    meter.get_data().add_arcs({file: [(start, end) for start, end in arcs]})
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()) as output:
        meter.json_report([file], outfile="-")
    return next(iter(json.loads(output.getvalue())["files"].values()))


def _within(measured: dict[str, list[Any]], source: Source, line: int) -> Reach:
    node = source.definitions[line].node
    first = min(part.lineno for part in (node.body[0], *getattr(node.body[0], "decorator_list", ())))
    body = range(first, (node.end_lineno or first) + 1)

    def lines(part: str) -> list[int]:
        return [number for number in measured[part] if number in body]

    def branches(part: str) -> list[list[int]]:
        # A body on the line of its `def` would seem to branch there, to the module's next statement.
        return [[start, end] for start, end in measured[part] if start != node.lineno and start in body]

    return Reach(
        lines("executed_lines"), lines("missing_lines"), branches("executed_branches"), branches("missing_branches")
    )
