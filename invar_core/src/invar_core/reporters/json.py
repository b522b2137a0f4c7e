"""JSON output."""

import json
import math
import re
from pathlib import Path
from typing import Any

from invar_core.report import Report


def render(report: Report, _root: Path) -> str:
    return dumps(report.to_dict())


def dumps(data: Any) -> str:
    """Strict JSON. NaN and the infinities, which JSON lacks, become text."""
    try:
        text = json.dumps(data, allow_nan=False, default=str)
    except ValueError:
        text = json.dumps(_finite(data), default=str)
    return re.sub(r"#(?=#[a-z]{0,8}\[)", r"\\u0023", text)  # CI runners obey ##[error] anywhere in a line


def _finite(data: object) -> Any:
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(value) for value in data]
    return str(data) if isinstance(data, float) and not math.isfinite(data) else data
