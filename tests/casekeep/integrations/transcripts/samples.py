"""One made-up run, in each shape: a read, a refund that times out, and the refund again."""

import io
import json

from casekeep.integrations.transcripts.digest import Digest, Options, read_digests

REQUEST = "Hi! Please refund order A-17, the café lamp arrived broken."
REFUND = {"order_id": "A-17", "customer_id": "c-9", "amount": 40.5}
STEPS = [
    ("get_order", {"order_id": "A-17"}, '{"total": 40.5}'),
    ("refund_order", REFUND, "Error: request timed out"),
    ("refund_order", REFUND, '{"refund_id": "r-1"}'),
    ("close_ticket", {"ticket_id": "T-3"}, "Error: ticket is already closed"),
]


def user(text):
    return {"role": "user", "content": text}


def calling(*calls, role="assistant"):
    tool_calls = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for id_, name, args in calls
    ]
    return {"role": role, "content": None, "tool_calls": tool_calls}


def answer(id_, content, **more):
    return {"role": "tool", "tool_call_id": id_, "content": content, **more}


def chat_step(id_, name, arguments, result):
    return [calling((id_, name, arguments)), answer(id_, result)]


def legacy_step(id_, name, arguments, result):
    call = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "content": None, "function_call": call},
        {"role": "function", "name": name, "content": result},
    ]


def responses_step(id_, name, arguments, result):
    call = {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "status": "completed"}
    return [
        {"type": "reasoning", "id": f"rs_{id_}", "summary": []},
        call | {"name": name, "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": id_, "output": result},
    ]


def anthropic_step(id_, name, arguments, result):
    use = {"type": "tool_use", "id": id_, "name": name, "input": arguments}
    block = {
        "type": "tool_result",
        "tool_use_id": id_,
        "content": [{"type": "text", "text": result.removeprefix("Error: ")}],
        "is_error": result.startswith("Error"),
    }
    return [
        {"role": "assistant", "content": [{"type": "text", "text": "One moment."}, use]},
        {"role": "user", "content": [block]},
    ]


def flat_step(id_, name, arguments, result):
    call = {"id": id_, "name": name, "arguments": arguments, "requestor": "assistant"}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "id": id_, "content": result, "error": result.startswith("Error")},
    ]


SHAPES = [chat_step, legacy_step, responses_step, anthropic_step, flat_step]


def messages(step=chat_step, *, request=REQUEST, steps=STEPS):
    middle = [m for number, each in enumerate(steps) for m in step(f"call_{number}", *each)]
    return [user(request), *middle, {"role": "assistant", "content": "Your refund is on its way."}]


def runs(count, step=chat_step):
    return [{"id": f"run-{n}", "messages": messages(step)} for n in range(count)]


def lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def read(data, **options):
    """The digests and the problems in bytes, text or a JSON value."""
    text = data if isinstance(data, str | bytes) else json.dumps(data)
    file = io.BytesIO(text.encode() if isinstance(text, str) else text)
    items = list(read_digests(file, Options(**options)))
    return (
        [item for item in items if isinstance(item, Digest)],
        [f"{item.position}: {item.message}" for item in items if not isinstance(item, Digest)],
    )


def read_one(data, **options):
    (digest,), problems = read(data, **options)
    assert problems == []
    return digest


def results(digest):
    return [write.result for write in digest.writes]
