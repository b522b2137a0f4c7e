"""Fitting a result into a model's context. Whatever is left out is counted under `capped`."""

import json
from typing import Any

from invar_mcp.cutting import cut

Json = dict[str, Any]

MAX_CHARACTERS = 40_000
_REPORT_LIMITS = (50, 25, 12, 6, 3)
_OTHER_LIMITS = (1000, 500, 200, 100, 50, 25, 10)
_MAX_REPORT_TEXT = 2_000
_SEVERITIES = ("block", "ack", "warn", "info")
_OUTCOMES = ("violated", "unchecked", "warned", "skipped", "held")

CAPPED_SCHEMA: Json = {
    "type": "object",
    "description": "What was shortened, by JSON Pointer. Narrow the request to see the rest.",
    "additionalProperties": {
        "type": "object",
        "properties": {"shown": {"type": "integer"}, "total": {"type": "integer"}},
        "required": ["shown", "total"],
    },
}


def compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def sized_report(report: Json, schema: Json) -> Json:
    """Failures come first, so they are the last to go. The verdict and the summary still speak of the whole run."""
    ordered = report | {
        "issues": sorted(report["issues"], key=lambda issue: _SEVERITIES.index(issue["severity"])),
        "checks": sorted(report["checks"], key=lambda check: _OUTCOMES.index(check["outcome"])),
    }
    return _fitted(ordered, _REPORT_LIMITS, _longest_tuple(schema), _MAX_REPORT_TEXT)


def sized_output(output: Json, schema: Json, arguments: Json) -> Json:
    """Text is never cut here, and a caller who names N things gets N answers."""
    if len(compact(output)) <= MAX_CHARACTERS:
        return output
    asked_for = [len(value) for value in arguments.values() if isinstance(value, list)]
    return _fitted(output, _OTHER_LIMITS, max([_longest_tuple(schema), *asked_for]), None)


def _fitted(data: Json, limits: tuple[int, ...], floor: int, max_text: int | None) -> Json:
    for limit in limits:
        result, capped = cut(data, max(limit, floor), max_text)
        if capped:
            result["capped"] = capped
        if len(compact(result)) <= MAX_CHARACTERS:
            break
    return result


def _longest_tuple(schema: object) -> int:
    """No list is cut below this, so the result stays valid."""
    if isinstance(schema, list):
        return max(map(_longest_tuple, schema), default=0)
    if isinstance(schema, dict):
        return max(len(schema["prefixItems"]) if "prefixItems" in schema else 0, _longest_tuple([*schema.values()]))
    return 0
