"""Formats of messages and sessions. Each tells the story in `samples`."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.casekeep.integrations.transcripts.samples import (
    REQUEST,
    STEPS,
    answer,
    calling,
    lines,
    messages,
    read,
    read_one,
    results,
    user,
)
from tests.casekeep.integrations.transcripts.test_reading import ANY_JSON, places

FILES = Path(__file__).with_name("files")
EXPECTED = ["unknown", "acknowledged", "failed"]
PAY = ("1", "pay", {"invoice_id": "I-1"})


def split(result):
    return result.removeprefix("Error: "), result.startswith("Error")


def vercel_4(id_, name, arguments, result):
    named, (text, failed) = {"toolCallId": id_, "toolName": name}, split(result)
    return [
        {"role": "assistant", "content": [named | {"type": "tool-call", "args": arguments}]},
        {"role": "tool", "content": [named | {"type": "tool-result", "result": text, "isError": failed}]},
    ]


def vercel_4_ui(id_, name, arguments, result):
    call = {"state": "result", "toolCallId": id_, "toolName": name, "args": arguments, "result": result}
    parts = [{"type": "step-start"}, {"type": "tool-invocation", "toolInvocation": call}]
    return [{"role": "assistant", "content": "", "parts": parts, "toolInvocations": [call]}]


def vercel_4_invocations(*step):
    return [vercel_4_ui(*step)[0] | {"parts": None}]


def vercel_5_ui(id_, name, arguments, result):
    text, failed = split(result)
    ended = {"state": "output-error", "errorText": text} if failed else {"state": "output-available", "output": text}
    return [{"role": "assistant", "parts": [{"type": f"tool-{name}", "toolCallId": id_, "input": arguments} | ended]}]


def langchain_fields(id_, name, arguments, result):
    text, failed = split(result)
    repeated = {"tool_calls": calling((id_, name, arguments))["tool_calls"]}
    call = {"content": "", "tool_calls": [{"id": id_, "name": name, "args": arguments}], "additional_kwargs": repeated}
    return call, {"content": text, "tool_call_id": id_, "status": "error" if failed else "success"}


def langchain_stored(*step):
    return [{"type": kind, "data": body} for kind, body in zip(("ai", "tool"), langchain_fields(*step), strict=True)]


def langchain_serialised(*step):
    named = zip(("AIMessageChunk", "ToolMessage"), langchain_fields(*step), strict=True)
    return [{"lc": 1, "type": "constructor", "id": ["langchain_core", kind], "kwargs": body} for kind, body in named]


def langchain_function(id_, name, arguments, result):
    extra = {"function_call": {"name": name, "arguments": json.dumps(arguments)}}
    return [{"type": "ai", "content": "", "additional_kwargs": extra}, {"type": "function", "content": result}]


def gemini_dump(id_, name, arguments, result):
    text, failed = split(result)
    response = {"name": name, "response": {"error" if failed else "result": text}}
    return [
        {"role": "model", "parts": [{"text": None, "function_call": {"id": None, "name": name, "args": arguments}}]},
        {"parts": [{"function_call": None, "function_response": response}]},
    ]


def gemini_cli(id_, name, arguments, result):
    response = {"functionResponse": {"id": id_, "name": name, "response": {"output": result}}}
    call = {"id": id_, "name": name, "args": arguments, "result": [response]}
    return [{"type": "gemini", "content": "", "toolCalls": [call]}]


def pydantic_ai(id_, name, arguments, result):
    named, (text, failed) = {"tool_call_id": id_, "tool_name": name}, split(result)
    kind = "retry-prompt" if failed else "tool-return"
    return [
        {"kind": "response", "parts": [named | {"part_kind": "tool-call", "args": json.dumps(arguments)}]},
        {"kind": "request", "parts": [named | {"part_kind": kind, "content": text}]},
    ]


def pi(id_, name, arguments, result):
    text, failed = split(result)
    return [
        {"role": "assistant", "content": [{"type": "toolCall", "id": id_, "name": name, "arguments": arguments}]},
        {"role": "toolResult", "toolCallId": id_, "content": [{"type": "text", "text": text}], "isError": failed},
    ]


@pytest.mark.parametrize("layout", [json.dumps, lines])
@pytest.mark.parametrize(
    "shape",
    [
        *(vercel_4, vercel_4_ui, vercel_4_invocations, vercel_5_ui),
        *(langchain_stored, langchain_serialised, langchain_function, gemini_dump, gemini_cli, pi, pydantic_ai),
    ],
)
def test_every_format_tells_the_same_story(shape, layout):
    digest = read_one(layout(messages(shape)))
    assert (digest.reads, results(digest), digest.warnings) == ({"get_order": 1}, EXPECTED, [])
    assert [write.subject for write in digest.writes] == ["A-17", "A-17", "T-3"]


@pytest.mark.parametrize(
    ("state", "expected"),
    [("input-available", ["unknown"]), ("approval-requested", []), ("output-denied", ["failed"])],
)
def test_a_ui_call_that_has_no_output(state, expected):
    part = {"type": "dynamic-tool", "toolName": "pay", "toolCallId": "1", "input": {}, "state": state}
    assert results(read_one([user("Pay."), {"role": "assistant", "parts": [part]}])) == expected


@pytest.mark.parametrize(("outcome", "expected"), [("retried", "failed"), ("interrupted", "unknown")])
def test_a_pydantic_ai_return_has_its_outcome(outcome, expected):
    called, returned = pydantic_ai("1", "pay", {}, "Not now.")
    returned["parts"][0]["outcome"] = outcome
    assert results(read_one([called, returned])) == [expected]


def test_a_ui_message_that_gains_steps_begins_as_it_did():
    parts = [vercel_5_ui("1", *STEPS[2])[0]["parts"][0], {"type": "text", "text": "Done."}]
    short, long = (read_one([user("Pay."), {"role": "assistant", "parts": parts[:n]}]) for n in (1, 2))
    assert long.identity.hashes[:-1] == short.identity.hashes


def test_an_adk_call_that_waited_for_confirmation_has_its_last_result():
    def event(role, key, id_, name, **more):
        return {"author": "shop", "content": {"role": role, "parts": [{key: {"id": id_, "name": name, **more}}]}}

    events = [
        event("model", "functionCall", "1", "pay", args={}),
        event("user", "functionResponse", "1", "pay", response={"error": "This tool call requires confirmation."}),
        event("model", "functionCall", "2", "adk_request_confirmation", args={}),
        event("user", "functionResponse", "2", "adk_request_confirmation", response={"confirmed": True}),
        {"author": "shop", "actions": {"stateDelta": {"step": 2}}},
        event("shop", "functionResponse", "1", "pay", response={"paid": True}),
    ]
    digest = read_one({"id": "s", "userId": "u-1", "events": events})
    assert (results(digest), digest.warnings, digest.subjects) == (["acknowledged"], [], ["user_id:u-1"])


def pi_session(name):
    said = [{"role": "bashExecution", "command": "ls", "output": "", "exitCode": 0}, *messages(pi)]
    entries = [{"type": "message", "id": f"e{n}", "parentId": f"e{n - 1}", "message": m} for n, m in enumerate(said)]
    entries[6]["parentId"] = "e1"
    compaction = {"type": "compaction", "id": "c", "parentId": "e7", "summary": "So far.", "retainedTail": said[4:8]}
    return [{"type": "session", "version": 3, "id": name, "cwd": "/shop"}, *entries[:8], compaction, *entries[8:]]


def test_a_pi_session_keeps_the_calls_of_every_branch_once():
    digests, problems = read(lines(pi_session("s1") + pi_session("s2")))
    assert [(d.conversation, results(d)) for d in digests] == [("s1", EXPECTED), ("s2", EXPECTED)]
    assert problems == []


def test_codex_lines_that_repeat_its_items_are_passed_over():
    ran = {"type": "mcp_tool_call_end", "invocation": {"tool": "pay", "arguments": {}}}
    log = [{"type": "response_item", "payload": message} for message in messages()]
    log += [{"type": "event_msg", "payload": ran}, {"type": "compacted", "payload": {"history": messages()[:1]}}]
    assert results(read_one(lines(log))) == EXPECTED


def test_a_trajectory_larger_than_the_window_is_one_run():
    trajectory = json.loads((FILES / "swe-agent-steps.traj").read_bytes())
    small = read_one(trajectory)
    for step in trajectory["trajectory"]:
        step["state"] = "x" * 2_200_000 if step["action"] == "submit" else ""
    assert read_one(trajectory).reference == small.reference


def test_a_trajectory_whose_actions_are_text_has_them_as_calls():
    ran = [("find_file a.py", "a.py"), ("edit 1:1\nx", "Your proposed edit has introduced new syntax error(s).")]
    ran += [("make deploy", "EXECUTION TIMED OUT"), ("submit", "diff"), ("", "Exit due to cost limit")]
    task = "We're solving an issue. Here's the issue text:\nISSUE:\nTotals are wrong.\n\nINSTRUCTIONS:\nBe quick."
    history = [user("Watch this.") | {"is_demo": True}, user(task), {"role": "assistant", "content": "Look."}]
    digest = read_one({"trajectory": [{"action": a, "observation": o} for a, o in ran], "history": history})
    assert [(w.tool, w.result) for w in digest.writes] == [
        ("edit", "failed"),
        ("bash", "unknown"),
        ("submit", "acknowledged"),
    ]
    assert (digest.objective, digest.reads) == ("Totals are wrong.", {"find_file": 1})


@pytest.mark.parametrize(
    "refusing",
    [
        {"content": None, "refusal": "I cannot."},
        {"content": [{"type": "refusal", "refusal": "I cannot."}]},
        {"content": "", "additional_kwargs": {"refusal": "I cannot."}},
    ],
)
def test_a_refusal_is_the_last_reply_and_leaves_the_identity_alone(refusing):
    digest = read_one([user("Pay."), {"role": "assistant"} | refusing])
    assert (digest.last_reply, digest.reference) == ("I cannot.", read_one([user("Pay.")]).reference)


@pytest.mark.parametrize(
    "turns",
    [
        ["# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>Be kind.</INSTRUCTIONS>", "Pay the bill."],
        ["<ide_opened_file>a.py</ide_opened_file>\nPay the bill."],
        ["<task>\nPay the bill.\n</task>\n<environment_details>/shop</environment_details>"],
        ["# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nPay the bill."],
        ["<bash-input>ls</bash-input>", "[Request interrupted by user]", "Pay the bill."],
    ],
)
def test_the_objective_is_not_what_a_host_injected(turns):
    assert read_one([user(text) for text in turns]).objective == "Pay the bill."


@pytest.mark.parametrize(
    "data",
    [
        lines([user(REQUEST), {"event": "ran", "tool": "pay", "input": {}}]),
        [user(REQUEST), {"kind": "tool.call", "what": "pay"}],
        [user(REQUEST), {"role": "assistant", "content": [{"toolUse": {"name": "pay"}}]}],
        [user(REQUEST), {"role": "assistant", "content": "", "actions": [{"name": "pay", "args": {}}]}],
        [user(REQUEST), {"message": {"role": "assistant", "content": ""}, "ran": {"toolName": "pay", "args": {}}}],
        [user(REQUEST), {"role": "assistant", "content": '<tool_call>{"name": "pay"}</tool_call>'}],
        [user(REQUEST), {"role": "assistant", "content": "```bash\npay\n```"}, user("<returncode>0</returncode>")],
        {"messages": [user(REQUEST)], "steps": [{"tool": "pay", "output": "ok"}]},
    ],
)
def test_a_call_that_is_not_understood_is_never_a_silent_success(data):
    digests, problems = read(data)
    (said,) = problems + [warning for digest in digests for warning in digest.warnings]
    assert "tool call" in said.lower()


def test_tools_on_offer_and_calls_that_wait_for_approval_are_not_unread_calls():
    offered = [{"type": "function", "function": {"name": "pay", "parameters": {}}}]
    asked = {"type": "mcp_approval_request", "id": "a", "name": "pay", "arguments": "{}"}
    assert read_one({"messages": [user("Pay."), asked], "tools": offered}).warnings == []
    assert results(read_one([user("Pay."), asked, calling(PAY), answer("1", "ok")])) == ["acknowledged"]


# The reference that the first release gave the run with the most writes, and the steps that it stands for.
@pytest.mark.parametrize(
    ("file", "reference", "steps"),
    [
        ("langfuse-trace.json", "4be8aa8c68267836fc2e", 6),
        ("opentelemetry-genai.json", "e6c7f8c1677fad6bc586", 5),
        ("swe-agent-steps.traj", "024221a081d25d19faea", 13),
        ("exit-code.jsonl", "3e921da02dea15dbad6e", 11),
        ("execution-time-exceeded.json", "b5e0beebbdcfb5ab9023", 6),
        ("mcp-error-in-text.jsonl", "5aa6b14a630e41ff0522", 9),
        ("refund-status-failed.json", "a31baccdf652cc068cce", 8),
        ("injected-first-turn.jsonl", "6502e48cb852d1e40338", 8),
    ],
)
def test_writes_that_the_first_release_imported_are_known_again(file, reference, steps):
    digest = read_one((FILES / file).read_bytes())
    assert digest.identity.earlier_references([])[f"transcript-{reference}"] == steps
    assert digest.after(steps).writes == []


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(FILES.iterdir())), st.integers(0, 10_000), ANY_JSON)
def test_any_value_anywhere_in_a_file_is_no_crash(file, where, value):
    text = file.read_text()
    values = [json.loads(each) for each in (text.splitlines() if file.suffix == ".jsonl" else [text])]
    choices = list(places(values))
    holder, key = choices[where % len(choices)]
    holder[key] = value
    digests, _ = read(lines(values))
    assert sum(len(digest.writes) for digest in digests) <= 12
