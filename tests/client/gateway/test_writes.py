"""The gateway's defaults, and what settings change in them."""

import pytest

from cases.models import Attempt, Case, Outcome, Proposal
from retention.models import Record
from tests.client.conftest import lose_request
from tests.client.gateway.conftest import proposal, said, status
from tests.support.instance import eventually

PAY = {"pay": {"subject": "name", "amount": "cents", "currency": "USD", "scale": "minor"}}


def latest_attempt():
    return {"id": Attempt.objects.latest("dispatched_at").pk}


def test_a_write_waits_whatever_its_annotations_say_then_is_sent_once_and_replayed(world, connect, notes):
    with connect() as gateway:
        gateway.list_tools()
        asked = proposal(world, gateway.call("write", name="a", text="A"))
        assert (asked["action"], asked["destination"]) == ("write", "mcp-Notes")
        assert asked["arguments"] == {"name": "a", "text": "A"}
        assert proposal(world, gateway.call("write", name="a", text="A"))["id"] == asked["id"]
        assert notes.calls == []
        world.approve(asked)
        sent, again = (gateway.call("write", name="a", text="A") for _ in range(2))
    assert (status(sent), said(sent), sent.is_error) == (None, "a: A", False)
    assert (status(again), again.is_error, again.structured_content) == ("replayed", False, {"writes": 1})
    assert said(again).startswith("a: A\nCasekeep: This is a replay")
    assert len(notes.calls) == 1
    assert Attempt.objects.get().status == "acknowledged"


@pytest.mark.parametrize("accepts", [None, ["receipt"]])
def test_writing_a_then_b_then_a_ends_at_a(world, connect, notes, automatic, accepts):
    world.destination("mcp-Notes", accepts=accepts)
    with connect() as gateway:
        assert [status(gateway.call("write", name="a", text=text)) for text in "AB"] == [None, None]
        repeat = gateway.call("write", name="a", text="A")
        assert "repeats an earlier call" in said(repeat) and notes.held == {"a": "B"}
        asked = proposal(world, repeat)
        assert [item.get("proposal") for item in world.reviewer.get("/inbox")["results"]] == [asked["id"]]
        world.approve(asked, allow_repeat=True)
        assert [status(gateway.call("write", name="a", text="A")) for _ in range(2)] == [None, "replayed"]
    assert [call["text"] for call in notes.calls] == ["A", "B", "A"]
    # It closes once nothing in it is unsettled.
    assert Case.objects.get().status == ("closed" if accepts else "open")


def test_each_connection_is_a_case_and_a_restart_frees_nothing(connect, notes, automatic):
    with connect(client={"mode": "legacy"}) as gateway:
        gateway.call("write", name="a", text="A")
    with connect() as gateway:
        assert status(gateway.call("write", name="a", text="A")) == "replayed"
    with connect(command="other-notes") as gateway:
        assert status(gateway.call("write", name="a", text="A")) == "waiting"
    assert (Case.objects.count(), len(notes.calls)) == (3, 1)
    assert not Case.objects.exclude(lease_holder=None).exists()


def test_the_next_connection_sends_what_the_last_left_waiting(world, connect, notes):
    with connect() as gateway:
        world.approve(proposal(world, gateway.call("write", name="a")))
    with connect(reference="ticket-1") as gateway:
        world.approve(proposal(world, gateway.call("write", name="a")))
        world.approve(proposal(world, gateway.call("write", name="b")))
    with connect() as gateway:
        assert status(gateway.call("write", name="b")) == "waiting"
    with connect(reference="ticket-1") as gateway:
        assert status(gateway.call("write", name="b")) is None
    with connect() as gateway:
        world.approve(proposal(world, gateway.call("tag", name="c")))
    with connect() as gateway:
        assert status(gateway.call("tag", name="c")) is None
    assert notes.calls == [{"name": "b"}, {"name": "c"}]


@pytest.mark.parametrize(("then", "error"), [("fail", "The disk is full."), ("crash", "It broke.")])
def test_an_error_is_unknown_and_blocks_its_tool_everywhere_until_settled(
    world, connect, notes, automatic, then, error
):
    world.policy("other", default={"approvals": 0})
    with connect() as gateway:
        failed = gateway.call("write", name="a", then=then)
        assert failed.is_error and error in said(failed) and "Do not repeat it" in said(failed)
        assert status(failed) == status(gateway.call("write", name="a", then=then)) == "unknown"
    unknown = latest_attempt()
    with connect(workflow="other", by=world.substitute) as gateway:
        assert status(gateway.call("write", name="reworded")) == "unknown"
        assert status(gateway.call("tag", name="a")) is None
        world.resolve(unknown, "succeeded")
        assert status(gateway.call("write", name="reworded")) is None
    assert [call["name"] for call in notes.calls] == ["a", "a", "reworded"]


def test_naming_the_subject_narrows_an_unknown_call_to_that_subject(world, connect, notes, automatic):
    with connect(tools={"write": {"subject": "name"}}) as gateway:
        gateway.call("write", name="a", then="fail")
        unknown = latest_attempt()
        assert status(gateway.call("write", name="a", text="reworded")) == "unknown"
        assert "Give `name`" in said(gateway.call("write", text="with no subject"))
        world.resolve(unknown, "succeeded")
        found = gateway.call("write", name="a", then="fail")
        assert not found.is_error and "It was done" in said(found)
        gateway.call("write", name="b", then="fail")
        assert status(gateway.call("write", name="c")) is None
    assert [call["name"] for call in notes.calls] == ["a", "b", "c"]


def test_a_declared_rejection_passes_unchanged_and_blocks_nothing(connect, automatic):
    with connect(tools={"write": {"rejects": "disk is full"}, "tag": {"rejects": True}}) as gateway:
        rejected = gateway.call("write", then="fail")
        assert (rejected.is_error, said(rejected), status(rejected)) == (True, "The disk is full.", None)
        assert Attempt.objects.get().status == "failed"
        assert status(gateway.call("write", name="a")) is None
        assert status(gateway.call("tag", then="crash")) == "unknown"


def test_a_reviewers_edit_and_lower_amount_are_what_is_sent(world, connect, notes):
    world.policy("notes", default={"editable": ["text", "draft", "footer"]})
    asking = {"name": "a", "cents": 4000, "text": "Rude", "draft": True, "password": "correct horse"}
    with connect(tools=PAY) as gateway:
        asked = proposal(world, gateway.call("pay", **asking))
        assert (asked["subject"], asked["amount"]) == ("a", "40.00")
        edit = {"text": "Polite", "footer": "Thanks", "password": asked["arguments"]["password"]}
        world.approve(asked, amount="25.00", arguments=edit)
        sent = gateway.call("pay", **asking)
        assert "25.00 USD" in said(sent) and "edited" in said(sent) and not sent.is_error
        assert status(gateway.call("pay", **asking)) == "replayed"
    assert notes.calls == [
        {"name": "a", "cents": 2500, "text": "Polite", "footer": "Thanks", "password": "correct horse"}
    ]
    assert not any(b"correct horse" in bytes(record.body) for record in Record.objects.all())


def test_a_decline_stops_one_call_and_a_refusal_its_rewordings(world, connect, notes):
    with connect() as gateway:
        world.decline(proposal(world, gateway.call("write", name="a")))
        assert "Not this one." in said(gateway.call("write", name="a"))
        world.refuse(proposal(world, gateway.call("write", name="b")))
        refused = gateway.call("write", name="c")
    assert (status(refused), refused.is_error, notes.calls) == ("refused", True, [])
    assert "Not owed." in said(refused)


def test_calls_that_wait_together_are_all_proposed_and_each_sent_once(world, connect, notes):
    with connect(wait=120) as gateway:
        calls = [gateway.start("write", name=name) for name in "aab"]
        eventually(lambda: Proposal.objects.count() == 2)
        asked = {each.current.record.content["arguments"]["name"]: each.pk for each in Proposal.objects.all()}
        for name, waiting in (("a", calls[:2]), ("b", calls[2:])):
            world.approve({"id": asked[name], "revision": 1})
            assert not any(call.result().is_error for call in waiting)
    assert sorted(call["name"] for call in notes.calls) == ["a", "b"]


def test_no_write_goes_while_casekeep_is_down_and_a_read_never_asks_it(connect, notes, network, automatic):
    heard = []
    network.fault = lambda request, deliver: heard.append(request)
    with connect(url=network.stub.url) as gateway:
        assert not gateway.call("read", name="a").is_error and heard == []
        assert (status(gateway.call("write", name="a")), notes.calls) == ("unavailable", [])

        network.on("/report", lose_request, times=2)
        assert said(gateway.call("write", name="a", text="A")) == "a: A"
        assert Attempt.objects.get().status == "in_flight"
        assert status(gateway.call("write", name="b")) is None
    assert set(Attempt.objects.values_list("status", flat=True)) == {"acknowledged"}


def test_data_subjects_tag_the_calls_records_and_their_erasure_stops_no_other_call(world, connect, automatic):
    world.destination("mcp-Notes", accepts=["receipt"])
    with connect(tools={"write": {"data_subjects": {"name": "email"}}}) as gateway:
        gateway.call("write", name="pat@example.com")
        assert Case.objects.get().folder.subjects == []
        request = world.request("erasure", "email:pat@example.com")
        world.run("propagation")
        assert world.privacy.get(request)["status"] == "done"
        assert not any(b"pat@" in bytes(record.body or b"") for record in Record.objects.all())
        assert status(gateway.call("write", name="sam@example.com")) is None


def test_bad_arguments_are_not_sent_and_leave_nothing_in_doubt(world, connect, notes, caplog):
    world.policy("notes", default={"approvals": 0, "needs_rationale": True})
    with connect(tools={"write": {"rationale": "why"}, "wirte": {}}) as gateway:
        assert "arguments.name: 5 is not of type 'string'" in said(gateway.call("write", name=5))
        assert "no tool `burn`" in said(gateway.call("burn"))
        assert "rationale" in said(gateway.call("write", name="a"))
        assert status(gateway.call("write", name="a", why="It was asked for.")) is None
    assert len(notes.calls) == Outcome.objects.count() == 1
    assert "tools.wirte: The server lists no such tool" in caplog.text and "no argument `why`" in caplog.text


def test_a_tool_that_only_the_policy_calls_a_read_is_never_replayed(world, connect):
    world.policy("notes", actions={"read": {"kind": "read"}})
    with connect(reads=[]) as gateway:
        assert [status(gateway.call("read", name="a")) for _ in range(2)] == [None, None]
        assert said(gateway.call("read", then="fail")) == "The disk is full."


def test_a_connection_takes_its_lapsed_lease_again(world, connect, automatic):
    with connect() as gateway:
        gateway.call("write", name="a")
        world.wait(minutes=10)
        assert status(gateway.call("write", name="b")) is None
