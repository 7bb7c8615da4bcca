import json

import pytest

from tests.casekeep.integrations.transcripts.samples import (
    REQUEST,
    SHAPES,
    anthropic_step,
    calling,
    lines,
    messages,
    read,
    read_one,
    responses_step,
    results,
    runs,
    user,
)

EXPECTED = ["unknown", "acknowledged", "failed"]
A, B = messages(), messages(request="Refund the other lamp.")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_tells_the_same_story(shape):
    digest = read_one({"messages": messages(shape)})
    assert digest.objective == "Please refund order A-17, the café lamp arrived broken."
    assert digest.reads == {"get_order": 1}
    assert results(digest) == EXPECTED
    assert [write.subject for write in digest.writes] == ["A-17", "A-17", "T-3"]
    assert [write.possible_duplicate for write in digest.writes] == [False, True, False]
    assert digest.writes[1].response == {"refund_id": "r-1"}
    assert digest.subjects == ["customer_id:c-9"]


@pytest.mark.parametrize(
    "wrapper",
    [
        [A, B],
        {"first": A, "second": B},
        {"golden_runs": [A, B]},
        {"export": {"pages": [{"rows": [{"x": {"y": A}}, {"x": {"y": B}}]}]}},
        {"staff": [{"role": "agent", "name": "Kim"}], "verlauf": [{"z": A}, {"z": B}]},
        [{"log": json.dumps(A)}, {"log": json.dumps(B)}],
        [{"steps": [{"at": 1, "message": m} for m in run]} for run in (A, B)],
        [{"log": run, "last": run[-1]} for run in (A, B)],
        [{"log": run, "expected": [calling(("e", "refund_order", {}))]} for run in (A, B)],
    ],
)
def test_runs_are_found_in_any_wrapper(wrapper):
    digests, problems = read(wrapper)
    assert [results(digest) for digest in digests] == [EXPECTED, EXPECTED]
    assert problems == []


@pytest.mark.parametrize("layout", [lines, json.dumps])
@pytest.mark.parametrize("lost", [{"messages": None}, {"messages": []}, 42])
def test_a_run_with_no_messages_is_reported_by_position(layout, lost):
    digests, (problem,) = read(layout([lost, *runs(2)]))
    assert len(digests) == 2
    assert problem.startswith(("line 1: It holds no messages", "item 1: It holds no messages"))


@pytest.mark.parametrize(
    ("message", "why"),
    [
        ("text", "is not an object"),
        ({"role": "assistant", "tool_calls": [{"id": "1"}]}, "with no name"),
        (calling(("1", "pay", {}), role="critic"), "neither assistant nor user"),
        ({"role": "assistant", "content": [{"toolUse": {"name": "pay"}}]}, "does not read"),
    ],
)
def test_a_run_that_could_hide_a_write_is_refused(message, why):
    digests, (problem,) = read([{"m": A}, {"m": [user("Pay."), message]}])
    assert len(digests) == 1
    assert problem.startswith("item 2: Message 2")
    assert why in problem


@pytest.mark.parametrize("shape", SHAPES)
def test_one_message_to_a_line_is_one_run(shape):
    assert results(read_one(lines(messages(shape)))) == EXPECTED


@pytest.mark.parametrize("layout", [lines, json.dumps])
def test_interleaved_messages_are_grouped_by_their_session(layout):
    entries = [{"sessionId": name, "message": message} for message in messages(anthropic_step) for name in ("s1", "s2")]
    digests, _ = read(layout(entries))
    assert [(d.conversation, results(d)) for d in digests] == [("s1", EXPECTED), ("s2", EXPECTED)]


def test_a_new_system_prompt_starts_a_new_run_of_lines():
    system = {"role": "system", "content": "Be kind."}
    assert len(read(lines([system, *A, system, *B]))[0]) == 2


def as_completion(message):
    return {"id": "c", "choices": [{"index": 0, "finish_reason": "stop", "message": message}]}


@pytest.mark.parametrize(("shape", "respond"), [(SHAPES[0], as_completion), (anthropic_step, lambda message: message)])
def test_a_log_of_requests_that_repeat_the_history_counts_each_write_once(shape, respond):
    both = [messages(shape), messages(shape, request="Refund the other lamp.")]
    log = [
        {"request": {"messages": run[:turn]}, "response": respond(run[turn])}
        for turn in range(1, len(A), 2)
        for run in both
    ]
    digests, problems = read(lines(log))
    assert [results(digest) for digest in digests] == [EXPECTED, EXPECTED]
    assert problems == []


def test_responses_that_name_the_previous_one_are_one_run():
    reasoning, call, output = responses_step("c1", "refund_order", {"order_id": "A-17"}, "ok")
    done = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    log = [
        {"request": {"input": REQUEST}, "response": {"id": "r1", "output": [reasoning, call]}},
        {
            "request": {"input": [output], "previous_response_id": "r1"},
            "response": {"id": "r2", "output": [done]},
        },
    ]
    digest = read_one(lines(log))
    assert digest.objective.startswith("Please refund")
    assert (results(digest), digest.last_reply) == (["acknowledged"], "Done.")


def test_runs_that_differ_only_in_their_trial_stay_distinct():
    first, second = read([{"trial": 0, "m": A}, {"trial": 1, "m": A}])[0]
    assert first.reference != second.reference


def test_a_prompt_beside_the_messages_does_not_hide_the_runs_identifiers():
    run = {"id": 7, "system": {"role": "system", "content": "Be kind."}, "m": A}
    assert read_one(run).labels == {"id": "7"}


def test_runs_that_share_an_id_stay_distinct():
    first, second = read([{"id": 1, "m": A}, {"id": 1, "m": B}])[0]
    assert first.reference != second.reference


def test_a_run_keeps_its_identity_when_it_is_moved_or_scored():
    scored = read({"all": [{"id": 2, "m": B}, {"id": 1, "turns": A, "reward": 1}]})[0][1]
    assert scored.reference == read_one({"id": 1, "m": A}).reference
