"""The rarer members of each format's own types."""

import pytest

from invar_agents import import_messages, import_trace


def outcomes(result):
    return [(call.name, call.args, call.success) for call in result.tool_calls]


def gemini(*parts, **candidate):
    content = {"role": "model", "parts": [*parts, {"text": "Here."}]}
    return import_messages(
        {"contents": [{"parts": [{"text": "Hi"}]}], "candidates": [{"content": content, **candidate}]}
    )


def test_a_search_that_gemini_gives_as_parts_counts_once():
    result = gemini(
        {"toolCall": {"id": "1", "toolType": "GOOGLE_SEARCH_WEB", "args": {"queries": ["tides"]}}},
        {"toolResponse": {"id": "1", "toolType": "GOOGLE_SEARCH_WEB", "response": {"found": 2}}},
        groundingMetadata={"webSearchQueries": ["tides"]},
    )
    assert (outcomes(result), result.gaps) == ([("google_search", {"queries": ["tides"]}, True)], [])


def test_the_pages_that_gemini_read_are_calls():
    pages = [{"retrievedUrl": it, "urlRetrievalStatus": f"URL_RETRIEVAL_STATUS_{it}"} for it in ("SUCCESS", "PAYWALL")]
    result = gemini(urlContextMetadata={"urlMetadata": pages})
    assert outcomes(result) == [("url_context", {"url": "SUCCESS"}, True), ("url_context", {"url": "PAYWALL"}, False)]
    assert result.why_incomplete("calls")


def line(role, *blocks, **fields):
    return {"type": role, "message": {"content": list(blocks)}, **fields}


def test_an_error_of_the_api_in_a_claude_code_stream_is_no_reply():
    said = [line("assistant", {"type": "text", "text": "Looking."}), {"type": "subagent_token_usage"}]
    failed = line("assistant", {"type": "text", "text": "Credit is low"}, error="billing_error")
    result = import_messages([*said, failed, {"type": "result", "is_error": True, "errors": ["Out of turns"]}])
    assert [reply.text for reply in result.replies] == ["Looking."]
    assert (result.errors, result.gaps) == (["Credit is low", "Out of turns"], [])


@pytest.mark.parametrize(
    ("error", "is_gap"), [("<tool_use_error>InputValidationError: no prompt", False), ("Died", True)]
)
def test_a_subagent_that_never_started_made_no_calls(error, is_gap):
    call = {"type": "tool_use", "id": "1", "name": "Task", "input": {}}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": error, "is_error": True}
    assert bool(import_messages([line("assistant", call), line("user", answer)]).gaps) == is_gap


def test_events_and_blocks_that_hold_no_call_and_no_reply_are_no_gap():
    events = [{"type": kind} for kind in ("reasoning-file", "tool-approval-response", "finish")]
    assert import_messages([{"type": "text-delta", "delta": "Hi"}, *events]).gaps == []
    told = {"role": "user", "content": [{"type": "mid_conv_system", "content": []}, {"type": "text", "text": "Hi"}]}
    assert import_messages([told, {"role": "assistant", "content": "Hello"}]).gaps == []


def test_langfuse_observations_as_its_python_sdk_dumps_them():
    tool = {"id": "1", "trace_id": "t", "type": "TOOL", "name": "book", "input": {"party_size": 2}, "level": "ERROR"}
    tool |= {"start_time": "2026-01-01 10:00:00+00:00", "parent_observation_id": None, "status_message": "Full"}
    for source in ({"observations": [tool]}, [tool]):
        result = import_trace(source)
        assert (outcomes(result), result.tool_calls[0].error) == ([("book", {"party_size": 2}, False)], "Full")


def javascript_span(second, kind, attributes, code=0):
    return {
        "name": "book",
        "spanContext": {"traceId": "t", "spanId": str(second)},
        "startTime": [second, 500],
        "endTime": [second, 900],
        "status": {"code": code},
        "attributes": {"openinference.span.kind": kind, **attributes},
    }


def test_spans_of_the_javascript_sdk():
    spans = [javascript_span(at, "TOOL", {"input.value": f'{{"at": {at}}}'}, code) for at, code in ((2, 2), (1, 0))]
    for source in (spans, {"spans": spans}):
        assert outcomes(import_trace(source)) == [("book", {"at": 1}, True), ("book", {"at": 2}, False)]


@pytest.mark.parametrize("places", [["contents.1"], ["contents.1", "tool_calls.0"]])
def test_a_call_among_the_contents_of_an_openinference_message_counts_once(places):
    message = {"contents.0.message_content.type": "text", "contents.0.message_content.text": "One moment."}
    message["contents.1.message_content.type"] = "tool_use"
    for place in places:
        message |= {f"{place}.tool_call.function.name": "book", f"{place}.tool_call.function.arguments": '{"at": 7}'}
    model = javascript_span(1, "LLM", {f"llm.output_messages.0.message.{key}": it for key, it in message.items()})
    result = import_trace([model, javascript_span(2, "TOOL", {"input.value": "seven"})])
    assert outcomes(result) == [("book", {"at": 7}, True)]
    assert not result.why_incomplete("calls")
