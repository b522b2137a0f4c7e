"""LangSmith's runs, alone, as a tree or as a batch that its SDK sends, as spans with OpenInference's attributes."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from invar_agents.importers.spans import UNFINISHED, Span, nanoseconds
from invar_agents.values import pick


def spans(document: dict[str, Any]) -> list[Span] | None:
    if document.get("operation") == "patch" or ("dotted_order" in document and "run_type" not in document):
        return [_update(document)]
    if "run_type" in document:
        return list(_tree(document, "", document["id"]))
    if not isinstance(pick(document, "runs", "post"), list):
        return None
    runs: dict[str, dict[str, Any]] = {}
    for run in [*pick(document, "runs", "post"), *(document.get("patch") or ())]:
        runs.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value is not None})
    return [span for run in runs.values() for span in _tree(run, "", "")]


def _update(patch: dict[str, Any]) -> Span:
    """The SDK posts a run when it starts, and patches it when it ends."""
    span = next(_tree({**patch, "run_type": "", "start_time": 0}, "", patch["id"]))
    return evolve(span, attributes=span.attributes | {"openinference.span.kind": None}, is_update=True)


def _tree(run: dict[str, Any], parent: str, trace: str) -> Iterator[Span]:
    kind, outputs = str(run["run_type"]).upper(), run.get("outputs") or None
    usage, trace = pick(outputs, "usage_metadata"), str(run.get("trace_id") or trace)
    attributes = {
        "openinference.span.kind": "UNKNOWN" if kind == "PARSER" else kind,
        "input.value": run.get("inputs"),
        "output.value": outputs["output"] if outputs and list(outputs) == ["output"] else outputs,
        "llm.token_count.prompt": run.get("prompt_tokens") or pick(usage, "input_tokens"),
        "llm.token_count.completion": run.get("completion_tokens") or pick(usage, "output_tokens"),
    }
    is_running = kind == "TOOL" and not (run.get("end_time") or outputs)
    yield Span(
        trace,
        str(run["id"]),
        str(run.get("parent_run_id") or parent),
        run.get("name") or "",
        _time(run["start_time"]),
        _time(pick(run, "end_time", "start_time")),
        attributes,
        run.get("error") or (UNFINISHED if is_running else None),
        children=tuple(map(str, pick(run, "direct_child_run_ids", "child_run_ids", default=()))),
    )
    for child in run.get("child_runs") or ():
        yield from _tree(child, str(run["id"]), trace)


def _time(given: str | float) -> int:
    """The JavaScript SDK sends milliseconds."""
    return nanoseconds(given) if isinstance(given, str) else round(given * 1000) * 1000
