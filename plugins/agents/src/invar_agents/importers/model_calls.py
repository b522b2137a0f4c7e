"""A model's request and response, as any provider or framework logs them, in the form of the GenAI conventions."""

from typing import Any

from invar_agents.adapters.base import Recording, as_text, parsed_json, pick, read_messages
from invar_agents.importers.formats.blocks import call_block, result_block
from invar_agents.importers.reading import MALFORMED, translated
from invar_agents.result import Gap


def messages_in_response(response: Any) -> list[Any] | None:
    """The messages in a response, or None if it has no shape that is known."""
    if isinstance(response, list) and response:
        if all(pick(item, "toolName") and not pick(item, "type") for item in response):
            return messages_in_response({"role": "assistant", "tool_calls": response})
        found = list(map(messages_in_response, response))
        return None if None in found else [message for messages in found for message in messages or ()]
    if not isinstance(response, dict):
        return None
    if isinstance(calls := response.get("tool_calls"), list):
        named = [{"name": call["toolName"], **call} if pick(call, "toolName") else call for call in calls]
        return [{**response, "tool_calls": named}]
    listed = parsed_json(response.get("content"))
    if isinstance(listed, list) and listed and all(pick(pick(call, "function"), "name") for call in listed):
        return [{**response, "content": None, "tool_calls": listed}]
    if "role" in response or "lc" in response:
        return [response]
    if "message" in response and isinstance(response["message"], dict):
        return messages_in_response(response["message"])
    if parts := pick(response.get("content"), "parts"):
        is_told = any(pick(part, "toolCall", "tool_call") for part in parts)
        return [*([] if is_told else _provider_calls(response)), response["content"]]
    inner = pick(response, "choices", "generations", "candidates")
    if inner := inner or ("type" not in response and pick(response, "output", "messages")):
        return messages_in_response(inner)
    if isinstance(response.get("text"), str) and ("finish_reason" in response or "generation_info" in response):
        return [{"role": "assistant", "content": response["text"]}]
    return [response] if "type" in response else None


def _provider_calls(candidate: object) -> list[Any]:
    """Gemini tells of its searches and page reads beside an answer, so a conversation holds no earlier one."""
    grounding, blocks = pick(candidate, "groundingMetadata", "grounding_metadata"), []
    pages = pick(pick(candidate, "urlContextMetadata", "url_context_metadata"), "urlMetadata", "url_metadata")
    if not (grounding or pages):
        return []
    if queries := pick(grounding, "webSearchQueries", "web_search_queries"):
        found = as_text(pick(grounding, "groundingChunks", "grounding_chunks", default=[]))
        blocks += [call_block(None, "google_search", {"queries": queries}), result_block("google_search", found)]
    for page in pages or ():
        status = str(pick(page, "urlRetrievalStatus", "url_retrieval_status"))
        blocks.append(call_block(None, "url_context", {"url": pick(page, "retrievedUrl", "retrieved_url")}))
        blocks.append(result_block("url_context", status, is_error=not status.endswith("SUCCESS")))
    gap = Gap("the provider searched for the model, and the recording may not hold every search", "calls")
    return [gap, {"role": "assistant", "content": blocks}] if blocks else [gap]


def answer_parts(messages: list[Any]) -> list[dict[str, Any]]:
    recording = _read(messages)
    result = recording.finish()
    parts: list[dict[str, Any]] = []
    if any(message["role"] in ("user", "system") for message in result.messages):
        return [{"type": "unread", "content": "its answer holds more than the model's messages"}]
    for number in range(len(result.tool_calls) + 1):
        parts += [{"type": "text", "content": reply.text} for reply in result.replies if reply.calls_before == number]
        for call in result.tool_calls[number : number + 1]:
            output = call.output if call.success else {"error": call.error}
            parts.append({"type": "server_tool_call", "id": str(number), "name": call.name, "arguments": call.args})
            parts.append({"type": "tool_call_response", "id": str(number), "result": output})
    for request in result.metadata.get("pending_tool_calls", ()):
        parts.append({"type": "tool_call", "name": request["name"], "arguments": request["args"]})
    parts += [{"type": "unread", "content": gap.cause} for gap in result.gaps]
    return parts or [{"type": "text", "content": ""}]


def prompt_messages(request: Any) -> list[dict[str, Any]]:
    request = parsed_json(request)
    found = pick(request, "messages", "contents", "input", "prompt", default=request)
    if isinstance(found, str):
        return [{"role": "user", "content": found}]
    if not isinstance(found, list) or not found:
        return []
    return _read(found[0] if isinstance(found[0], list) else found).result.messages  # LangChain logs a batch


def _read(messages: list[Any]) -> Recording:
    recording = Recording("", "")
    try:
        read_messages(recording, translated(messages, recording))
    except MALFORMED as error:
        recording.missed(str(error))
    return recording
