"""The job that has coverage.py say which lines and branches of one file were missed."""

import io
import json
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from coverage import Coverage

from invar_core import Basis, Check, Outcome
from invar_python import findings
from invar_verify_strength.sources import Source, source_of

_PARTS = ("executed_lines", "missing_lines", "executed_branches", "missing_branches")
Arcs = Sequence[Sequence[int]]


def run(payload: dict[str, Any]) -> Any:
    path = payload["path"]
    data = reach_of(Path(path), source_of(path), payload["arcs"], payload["functions"])
    return findings([Check(path, "coverage", Outcome.HELD, Basis.OBSERVED)], read=[path], data=data)


def reach_of(file: Path, source: Source, arcs: Arcs, lines: dict[str, int]) -> dict[str, dict[str, list[Any]]]:
    """The `_PARTS` of the body of each function at one of `lines`. What runs at import is left out."""
    measured = _measured(str(file.resolve()), arcs)
    return {name: _within(measured, source, line) for name, line in lines.items()}


def _measured(file: str, arcs: Arcs) -> Any:
    meter = Coverage(data_file=None, config_file=False, branch=True)
    meter.get_data().add_arcs({file: [(start, end) for start, end in arcs]})
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()) as output:
        meter.json_report([file], outfile="-")
    return next(iter(json.loads(output.getvalue())["files"].values()))


def _within(measured: dict[str, list[Any]], source: Source, line: int) -> dict[str, list[Any]]:
    node = source.definitions[line].node
    first = min(each.lineno for each in (node.body[0], *getattr(node.body[0], "decorator_list", ())))
    body = range(first, (node.end_lineno or first) + 1)
    return {part: [e for e in measured[part] if (e[0] if isinstance(e, list) else e) in body] for part in _PARTS}
