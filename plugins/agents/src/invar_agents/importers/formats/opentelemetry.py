"""Spans from the JSON of OTLP, Tempo, Jaeger and OpenTelemetry's SDKs for Python and JavaScript."""

from typing import Any

from invar_agents.importers.spans import Span, nanoseconds
from invar_agents.values import pick

_PHOENIX_KINDS = ("LLM", "TOOL", "AGENT", "CHAIN")


def spans(document: dict[str, Any]) -> list[Span] | None:
    if resources := pick(document, "resourceSpans", "resource_spans", "batches"):
        names = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
        scopes = [scope for resource in resources for scope in pick(resource, *names, default=())]
        return [_from_otlp(span) for scope in scopes for span in scope.get("spans") or ()]
    if "spans" in document:
        listed = map(_in_python_form, document["spans"] or ())
        return [_from_sdk(span) if _is_from_sdk(span) else _from_jaeger(span) for span in listed]
    return [_from_sdk(span)] if _is_from_sdk(span := _in_python_form(document)) else None


def _in_python_form(span: dict[str, Any]) -> dict[str, Any]:
    """The JavaScript SDK has other names, and gives a time as seconds and nanoseconds."""
    if not (ids := pick(span, "spanContext", "_spanContext")):
        return span
    start, end = span["startTime"], pick(span, "endTime", "startTime")
    return span | {
        "context": {"trace_id": ids["traceId"], "span_id": ids["spanId"]},
        "parent_id": pick(span.get("parentSpanContext"), "spanId", default=span.get("parentSpanId")),
        "start_time": int(start[0]) * 10**9 + int(start[1]),
        "end_time": int(end[0]) * 10**9 + int(end[1]),
    }


def _is_from_sdk(span: dict[str, Any]) -> bool:
    return "start_time" in span and "span_id" in pick(span, "context", default=span)


def _from_sdk(span: dict[str, Any]) -> Span:
    ids, status = pick(span, "context", default=span), pick(span, "status", default=span)
    attributes = dict(span.get("attributes") or {})
    if span.get("span_kind") in _PHOENIX_KINDS:  # Phoenix's API moves it out of the attributes.
        attributes.setdefault("openinference.span.kind", span["span_kind"])
    code = status if isinstance(status, str) else pick(status, "status_code", "code")
    failed = code == 2 or "ERROR" in str(code).upper()
    return Span(
        str(ids.get("trace_id") or ""),
        ids["span_id"],
        pick(span, "parent_span_id", "parent_id", default=""),
        span.get("name") or "",
        nanoseconds(span["start_time"]),
        nanoseconds(pick(span, "end_time", "start_time")),
        attributes,
        _error(failed, pick(status, "description", "message", "status_message"), attributes),
    )


def _from_otlp(span: dict[str, Any]) -> Span:
    attributes = _pairs(span.get("attributes"))
    failed = pick(span.get("status"), "code") in (2, "2", "STATUS_CODE_ERROR")
    return Span(
        str(pick(span, "traceId", "trace_id", default="")),
        pick(span, "spanId", "span_id", default=""),
        pick(span, "parentSpanId", "parent_span_id", default=""),
        span.get("name") or "",
        int(pick(span, "startTimeUnixNano", "start_time_unix_nano", default=0)),
        int(pick(span, "endTimeUnixNano", "end_time_unix_nano", default=0)),
        attributes,
        _error(failed, pick(span.get("status"), "message"), attributes),
        int(pick(span, "droppedAttributesCount", "dropped_attributes_count", default=0)),
    )


def _pairs(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(typed: dict[str, Any]) -> Any:
    kind, value = next(iter(typed.items()), ("", None))
    if isinstance(value, dict):
        items = value.get("values")
        return _pairs(items) if kind.startswith("kvlist") else [_value(item) for item in items or ()]
    return int(value) if kind.startswith("int") and value is not None else value


def _from_jaeger(span: dict[str, Any]) -> Span:
    tags = {tag["key"]: tag.get("value") for tag in span.get("tags") or ()}
    failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    parents = [
        reference["spanID"] for reference in span.get("references") or () if reference.get("refType") == "CHILD_OF"
    ]
    start = int(span["startTime"]) * 1000
    return Span(
        str(span.get("traceID") or ""),
        span["spanID"],
        parents[0] if parents else span.get("parentSpanID") or "",
        span.get("operationName") or "",
        start,
        start + int(span.get("duration") or 0) * 1000,
        tags,
        _error(failed, tags.get("otel.status_description"), tags),
        int(tags.get("otel.dropped_attributes_count") or 0),
    )


def _error(failed: bool, message: str | None, attributes: dict[str, Any]) -> str | None:
    kind = attributes.get("error.type")
    return str(message or kind or "The span's status is ERROR.") if failed or kind else None
