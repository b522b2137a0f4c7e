"""Langfuse's observations, from a trace's download or from its API, as spans with OpenInference's attributes."""

import re
from typing import Any

from invar_agents.importers.spans import UNFINISHED, Span, nanoseconds
from invar_agents.values import parsed_json, pick

_KINDS = {"GENERATION": "LLM", "SPAN": "CHAIN", "EVENT": "UNKNOWN"}


def spans(document: dict[str, Any]) -> list[Span] | None:
    if isinstance(observations := document.get("observations"), list):
        observations = list(map(_in_camel_case, observations))
        by_id = {observation["id"]: observation for observation in observations}
        return [_span(one, by_id.get(one.get("parentObservationId"))) for one in observations]
    is_observation = {"traceId", "startTime"} <= set(document) or {"parent_observation_id", "start_time"} <= set(
        document
    )
    return [_span(_in_camel_case(document))] if is_observation and "type" in document else None


def _in_camel_case(observation: dict[str, Any]) -> dict[str, Any]:
    """The Python SDK's models have the API's fields in snake case."""
    return {re.sub("_([a-z])", lambda it: it[1].upper(), key): value for key, value in observation.items()}


def _span(observation: dict[str, Any], parent: object = None) -> Span:
    kind, usage = _KINDS.get(observation["type"], observation["type"]), pick(observation, "usageDetails", "usage")
    original = _original(observation)
    if _is_vercel_run(observation):
        kind = "CHAIN"  # the whole run, which Langfuse files as one generation
    tool = pick(original, "tool.name", "gen_ai.tool.name", "ai.toolCall.name")
    if kind == "CHAIN" and (tool or pick(original, "openinference.span.kind") == "TOOL"):
        # From before Langfuse had that type. Some frameworks write several such spans for one call, one for each event.
        is_whole = tool and observation.get("input") and observation.get("output")
        kind = "TOOL" if is_whole else "PART OF A TOOL CALL"
    error = (observation.get("statusMessage") or "Its level is ERROR.") if observation.get("level") == "ERROR" else None
    attributes = {
        "openinference.span.kind": kind,
        "input.value": observation.get("input"),
        "output.value": _answer(observation, parent) if kind == "LLM" else observation.get("output"),
        "llm.token_count.prompt": _tokens(usage, "input"),
        "llm.token_count.completion": _tokens(usage, "output"),
    }
    if kind == "TOOL":
        attributes["tool.name"] = tool
        error = error or (None if pick(observation, "endTime", "output") is not None else UNFINISHED)
    return Span(
        str(observation.get("traceId") or ""),
        observation["id"],
        observation.get("parentObservationId") or "",
        observation.get("name") or "",
        nanoseconds(observation["startTime"]),
        nanoseconds(pick(observation, "endTime", "startTime")),
        attributes,
        error,
    )


def _original(observation: object) -> Any:
    """The attributes of the span that Langfuse made it from."""
    return parsed_json(pick(parsed_json(pick(observation, "metadata")), "attributes"))


def _is_vercel_run(observation: object) -> bool:
    return pick(_original(observation), "ai.operationId") in ("ai.generateText", "ai.streamText")


def _answer(step: dict[str, Any], parent: object) -> Any:
    """The output of a Vercel step may lack its calls. The last step may have none, but its text is also the run's."""
    original = _original(step)
    if calls := parsed_json(pick(original, "ai.response.toolCalls")):
        asked = [{"name": pick(call, "toolName"), "arguments": pick(call, "input", "args")} for call in calls]
        return {"role": "assistant", "content": pick(original, "ai.response.text"), "tool_calls": asked}
    is_last = pick(step.get("modelParameters"), "finishReason") == "stop" and _is_vercel_run(parent)
    return pick(step, "output", default=pick(parent, "output") if is_last else None)


def _tokens(usage: Any, side: str) -> int | None:
    """Cached and reasoning tokens are counted apart from the rest, as in `input_cache_read`."""
    return sum(count or 0 for key, count in (usage or {}).items() if key.partition("_")[0] == side) or None
