"""The job that has coverage.py say which lines and branches of one file were missed."""

import io
import json
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from coverage import Coverage

from invar_core import Basis, Check, Outcome
from invar_python import findings
from invar_verify_strength.sources import Source, source_of

_PARTS = ("executed_lines", "missing_lines", "executed_branches", "missing_branches")


def run(payload: dict[str, Any]) -> Any:
    """Its data has those `_PARTS` for each function's body. What runs at import is left out."""
    path = payload["path"]
    measured = _measured(str(Path(path).resolve()), payload["arcs"])
    source = source_of(path)
    data = {name: _within(measured, source, line) for name, line in payload["functions"].items()}
    return findings([Check(path, "coverage", Outcome.HELD, Basis.OBSERVED)], read=[path], data=data)


def _measured(file: str, arcs: list[list[int]]) -> Any:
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
