"""Whether a tool's output is a failure, and whether an exception is a rate limit."""

import ast
import dataclasses
import math
import re
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from subprocess import CompletedProcess
from typing import Any

import attrs

from invar_agents.values import as_text, parsed_json, pick

MAX_LITERAL = 100_000
_ERROR_TEXT = re.compile(
    r"\s*(error\b(?![- ](free|rates?|counts?|budgets?)\b)|(tool )?[\w.]{0,80}(error|exception):|failed to \w"
    # "SQL Error: no such table", but no measure ("Standard error: 0.3") and no record ("Last error: timeout")
    r"|(?!(no|last|previous) )(\w{1,30} ){1,2}(error|exception)( \d{3})?:\s+"
    r"(?!none\b|null\b|n/a)([a-z(\[{'\"]|[45]\d\d\s)"
    r"|traceback \(|an error occurred|<tool_use_error>|command .{1,2000} returned non-zero exit status"
    r"|(exit (code|status)|(process|command) (exited|failed) with (exit )?(code|status)):? -?[1-9]"
    r"""|\{\s*["']error["']:\s*(["']\w|\{\s*["']))""",  # the last is an error object that was cut short
    re.IGNORECASE,
)
_LAST_LINE_EXIT = re.compile(r"(?i)\[?exit (code|status):? -?[1-9]\d*\]?")
# Frameworks put a tool's output alone under such a key.
_WRAPPERS = frozenset({"result", "output", "content", "structuredContent"})
_RETRY_ADVICE = "Fix the errors and try again."  # how Pydantic AI ends the answer of a failed call
_EXIT_CODES = ("exit_code", "exitCode", "exit_status", "returncode", "return_code")
_RATE_LIMIT_NAME = re.compile("RateLimit|Throttl|ResourceExhausted|TooManyRequests|Overloaded")
RATE_LIMIT_STATUSES = (429, 529)


def looks_failed(output: Any) -> bool:
    """The rule for a tool that returned, live or recorded: an error's text, an error object or a non-zero exit.

    >>> [looks_failed(output) for output in ("Error: no seat", '{"isError": true}', {"exit_code": 2})]
    [True, True, True]
    >>> [looks_failed(output) for output in ("Errors found: 0", {"error": None}, [{"error": "an old one"}])]
    [False, False, False]
    """
    value = _decoded(output)
    if isinstance(value, list | tuple):
        fields = [_fields(item) for item in value]
        if all(pick(item, "type") in ("text", "input_text") for item in fields):  # content blocks
            return any(looks_failed(pick(item, "text", "content")) for item in fields[:1])
        return any(_exited_badly(item) for item in fields if "stdout" in item)  # one for each command of a shell
    if isinstance(value, str):
        last_line = value.rstrip().rpartition("\n")[2]
        return bool(_ERROR_TEXT.match(value) or _LAST_LINE_EXIT.fullmatch(last_line)) or value.endswith(_RETRY_ADVICE)
    keyed = _fields(value)
    if keyed and set(keyed) <= _WRAPPERS:
        return any(map(looks_failed, keyed.values()))
    return isinstance(value, BaseException) or _is_error_object(keyed)


def error_in(output: Any) -> str:
    """The `error` of a call that failed with this output."""
    return as_text(output) or "The tool failed."


def _decoded(output: object) -> Any:
    """Frameworks hand on a dict as JSON, or as its `repr`."""
    value = parsed_json(output)
    if not (isinstance(value, str) and value.startswith("{'") and len(value) <= MAX_LITERAL):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def _fields(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return vars(value) if isinstance(value, CompletedProcess) or hasattr(type(value), "model_fields") else {}


def _is_error_object(fields: Mapping[Any, Any]) -> bool:
    def is_set(key: str) -> bool:  # a float is a measured error, and an array has no truth value
        if isinstance(value := fields.get(key), str):
            return value.lower() not in ("", "none", "null", "false", "0")
        return isinstance(value, int | Mapping | list | BaseException) and bool(value)

    status, kind = pick(fields, "status", "status_code", "statusCode"), fields.get("type")
    return (
        any(map(is_set, ("error", "Error", "isError", "is_error", "error_message", "errorMessage")))
        or any(map(is_set, ("error_code", "errorCode", "exception")))
        or (is_set("errors") and set(fields) <= {"errors", "data", "message", "extensions"} and not is_set("data"))
        or any(isinstance(flag := fields.get(key), str | int) and flag in (False, "false") for key in ("success", "ok"))
        or (isinstance(status, str) and status.lower() in ("error", "failed", "failure"))
        or (isinstance(status, int) and 400 <= status < 600)
        or (isinstance(kind, str) and (kind == "error" or kind.endswith("_result_error")))
        or _exited_badly(fields)
    )


def _exited_badly(fields: Mapping[Any, Any]) -> bool:
    outcome = _fields(fields.get("outcome"))
    codes = (pick(place, *_EXIT_CODES) for place in (fields, outcome, _fields(fields.get("metadata"))))
    return outcome.get("type") == "timeout" or any(isinstance(code, int) and code != 0 for code in codes)


def rate_limit_behind(error: BaseException) -> tuple[bool, float | None]:
    """Whether a model's client raised this, or its cause, for a rate limit, and the seconds that it asked to wait."""
    chain: list[BaseException] = [error]
    limits = []
    for link in chain:
        following = (link.__cause__ or link.__context__, *getattr(link, "exceptions", ()))
        chain += [cause for cause in following if isinstance(cause, BaseException) and cause not in chain]
        if pick(link, "status_code", "code") in RATE_LIMIT_STATUSES or _RATE_LIMIT_NAME.search(type(link).__name__):
            limits.append(link)
    headers = (pick(link, "headers", default=pick(pick(link, "response"), "headers")) for link in limits)
    waits = (seconds_to_wait(found.get("retry-after")) for found in headers if hasattr(found, "get"))
    return bool(limits), next((wait for wait in waits if wait is not None), None)


def seconds_to_wait(retry_after: str | None) -> float | None:
    """A Retry-After header, which is a number of seconds or a date.

    >>> seconds_to_wait("2"), seconds_to_wait("Wed, 21 Oct 2015 07:28:00 GMT"), seconds_to_wait("soon")
    (2.0, 0.0, None)
    """
    from email.utils import parsedate_to_datetime

    try:
        if str(retry_after)[:1].isdigit():
            seconds = float(str(retry_after))
        else:
            seconds = (parsedate_to_datetime(str(retry_after)) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
