"""Spans from the JSON of OTLP, Tempo and Jaeger."""

from collections.abc import Iterator
from typing import Any

from attrs import frozen

from invar_agents.values import pick


@frozen(eq=False)
class Span:
    """Times are in nanoseconds. `error` is None unless the span failed."""

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: dict[str, Any]
    error: str | None
    dropped_attributes: int = 0


def read_spans(document: Any) -> Iterator[Span]:
    if isinstance(document, list):
        for part in document:
            yield from read_spans(part)
    elif inner := pick(document, "trace", "data", "result"):
        yield from read_spans(inner)
    elif resources := pick(document, "resourceSpans", "resource_spans", "batches"):
        for resource in resources:
            for scope in pick(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans", default=()):
                yield from map(_from_otlp, scope.get("spans") or ())
    else:
        yield from map(_from_jaeger, pick(document, "spans", default=()))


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
