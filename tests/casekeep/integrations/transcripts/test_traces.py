"""Langfuse and OpenTelemetry traces of the story in `samples`."""

import json
import random

import pytest

from tests.casekeep.integrations.transcripts.samples import STEPS, lines, messages, read, read_one, results, user
from tests.casekeep.integrations.transcripts.test_formats import gemini_dump, langchain_serialised, vercel_4

EXPECTED = ["unknown", "acknowledged", "failed"]
SAID = messages()
# Each model call: when it began, its history and its reply. A tool runs just after each but the last.
CALLS = [(end, SAID[:end], SAID[end]) for end in range(1, len(SAID), 2)]


def wrapped(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(wrapped, value))}}
    return {} if value is None else {"stringValue": value}


def pairs(fields):
    return [{"key": key, "value": wrapped(value)} for key, value in fields.items()]


def span(at, operation, attributes=None, **more):
    ids = {"traceId": "t1", "spanId": f"s{at}", "startTimeUnixNano": str(int(at * 1e9))}
    return ids | {"attributes": pairs({"gen_ai.operation.name": operation} | (attributes or {}))} | more


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def in_attributes(at, history, reply, spell=json.dumps):
    return span(at, "chat", {"gen_ai.input.messages": spell(history), "gen_ai.output.messages": spell([reply])})


def structured(*call):
    return in_attributes(*call, spell=list)


def events(history, reply):
    return [*((f"gen_ai.{m['role']}.message", m) for m in history), ("gen_ai.choice", {"message": reply})]


def in_events(at, history, reply):
    return span(at, "chat", events=[{"name": n, "attributes": pairs(body)} for n, body in events(history, reply)])


def flattened(prefix, value):
    if not isinstance(value, dict | list):
        return {prefix: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for step, inner in members for key, leaf in flattened(f"{prefix}.{step}", inner).items()}


def numbered(at, history, reply):
    return span(at, "chat", flattened("gen_ai.prompt", history) | flattened("gen_ai.completion", [reply]))


def tool_spans(*, ids=True):
    for number, (name, arguments, result) in enumerate(STEPS):
        attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": json.dumps(arguments)}
        attributes |= {"gen_ai.tool.call.id": f"call_{number}"} if ids else {}
        status = {"code": 2, "message": result.removeprefix("Error: ")} if result.startswith("Error") else {}
        yield span(2 * number + 2, "execute_tool", attributes, status=status)


def story(data):
    digest = read_one(data)
    assert (digest.reads, results(digest), digest.warnings) == ({"get_order": 1}, EXPECTED, [])
    return digest


@pytest.mark.parametrize("tools", [[], list(tool_spans()), list(tool_spans(ids=False))])
@pytest.mark.parametrize("model_span", [in_attributes, structured, in_events, numbered])
def test_each_call_counts_once_in_any_order_of_spans(model_span, tools):
    spans = [model_span(*call) for call in CALLS] + tools
    reference = story(otlp(*spans)).reference
    random.Random(1).shuffle(spans)
    digest = story(lines(map(otlp, spans + spans[:2])))
    assert (digest.reference, digest.last_reply) == (reference, "Your refund is on its way.")


def test_messages_may_be_log_records_that_name_their_span():
    records = [
        {"traceId": "t1", "spanId": f"s{at}", "timeUnixNano": "1", "eventName": name, "body": wrapped(body)}
        for at, history, reply in CALLS
        for name, body in events(history, reply)
    ]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    story(lines([logs, otlp(*(span(at, "chat") for at, _, _ in CALLS))]))


def test_tool_spans_are_enough_where_content_is_not_captured():
    story(otlp(span(1, "chat"), *tool_spans()))
    assert "capture of content" in read(otlp(span(1, "chat")))[1][0]


def test_a_reply_that_called_tools_which_are_not_recorded_is_reported():
    attributes = {"gen_ai.prompt": "Pay.", "gen_ai.response.finish_reasons": ["tool_calls"]}
    assert "does not record the calls" in read(otlp(span(1, "chat", attributes)))[1][0]


def test_spans_that_are_each_a_trace_are_one_run():
    spans = [in_attributes(*call) for call in CALLS] + list(tool_spans())
    story(otlp(*(each | {"traceId": each["spanId"]} for each in spans)))


def test_traces_that_only_share_their_call_ids_are_separate_runs():
    spans = [
        in_attributes(at, [user(name), *old[1:]], new) | {"traceId": name} for name in "ab" for at, old, new in CALLS
    ]
    assert [results(digest) for digest in read(otlp(*spans))[0]] == [EXPECTED, EXPECTED]


def test_a_model_call_that_is_recorded_twice_counts_once():
    outer = [in_attributes(*call) for call in CALLS]
    story(otlp(*outer, *(each | {"spanId": f"in-{each['spanId']}", "parentSpanId": each["spanId"]} for each in outer)))


def test_a_history_that_is_trimmed_loses_no_call():
    story(otlp(*(in_attributes(at, history[-2:], reply) for at, history, reply in CALLS)))


def test_messages_that_were_cut_short_are_reported():
    cut = span(20, "chat", {"gen_ai.input.messages": json.dumps(SAID)[:200]})
    assert "cut short" in read(otlp(cut))[1][0]
    assert "calls may be missing" in read_one(otlp(cut, *tool_spans())).warnings[0]


def observation(at, kind, asked, replied, **more):
    ids = {"id": f"o{at}", "traceId": "t1", "startTime": f"2026-03-02T10:00:{at:02}Z"}
    return ids | {"type": kind, "input": asked, "output": replied} | more


def export(observations):
    trace = {"id": "t1", "timestamp": "2026-03-02T10:00:00Z", "userId": "u-1", "input": json.dumps(SAID[:1])}
    return {"trace": trace, "observations": observations[::-1]}


@pytest.mark.parametrize("shape", [vercel_4, gemini_dump, langchain_serialised])
def test_a_langfuse_generation_may_be_in_any_format(shape):
    said = messages(shape)
    twice_quoted = [json.dumps(json.dumps({"messages": said[:at]})) for at, _, _ in CALLS]
    rows = [
        observation(at, "GENERATION", asked, said[at]) for (at, _, _), asked in zip(CALLS, twice_quoted, strict=True)
    ]
    assert "user_id:u-1" in story(export([observation(0, "AGENT", said[:1], {"messages": said}), *rows])).subjects


@pytest.mark.parametrize(("kind", "name"), [("SPAN", "close_ticket"), ("TOOL", "tool: close_ticket")])
def test_the_last_result_may_be_only_in_its_tools_observation(kind, name):
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "close_ticket"}}}
    rows = [observation(at, "GENERATION", [*history, offered], reply) for at, history, reply in CALLS[:-1]]
    story(export([*rows, observation(8, kind, "{'ticket_id': 'T-3'}", None, name=name, level="ERROR")]))


def test_the_traces_of_a_session_are_one_run():
    rows = [observation(at, "GENERATION", h, r, traceId=f"t{at}", sessionId="s-1") for at, h, r in CALLS]
    assert story({"data": rows, "meta": {"page": 1}}).conversation == "s-1"


def test_traces_larger_than_the_window_stay_one_run():
    rows = [observation(at, "GENERATION", history, reply) for at, history, reply in CALLS]
    spans = [in_attributes(*call) for call in CALLS]
    for large in (rows, spans):
        large[1] = {"notes": "x" * 2_200_000} | large[1]
    assert story(export(rows)).labels == {"id": "t1", "user_id": "u-1"}
    story(otlp(*spans))
