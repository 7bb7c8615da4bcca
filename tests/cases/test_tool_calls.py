"""What the gate does differently for a gateway's calls."""

from cases.models import Attempt, Revision
from retention.models import Record
from tests.support.world import REFUND

CALL = {"tool_server": "one"}


def find(work, by=None, **fields):
    outcome = (by or work.worker).post(f"{work.path}/tool-calls/find", **REFUND | CALL | fields)["outcome"]
    return outcome and outcome["proposal"]["id"]


def test_an_acknowledged_call_blocks_only_its_repeats_and_only_for_their_window(world):
    work = world.open("a", "b", "again", "plain")
    work.sent("accepted", "a", **CALL)
    work.sent("accepted", "b", arguments={"n": 2}, **CALL)
    assert work.dispatch(work.approved("again", **CALL), 409).blockers == {"effect_done"}
    assert work.dispatch(work.approved("plain"), 409).blockers == {"effect_done"}
    world.wait(days=8)
    assert not work.outcome("again")["proposal"]["repeats"]


def test_any_other_acknowledged_write_still_holds_its_slot(world):
    work = world.open("a", "b")
    work.sent("accepted", "a")
    assert work.dispatch(work.approved("b", arguments={"n": 2}, **CALL), 409).blockers == {"effect_unverified"}


def test_a_lowered_call_is_still_a_call(world):
    work = world.open()
    proposal = work.propose(**CALL)
    world.approve(proposal, amount="25.00")
    work.dispatch(proposal)
    assert Attempt.objects.get().tool_call
    assert find(work) == find(work, amount="25.00") == proposal["id"]


def test_an_edit_keeps_the_server_and_the_data_subjects(world):
    world.policy(default={"editable": ["note"]})
    work = world.open()
    proposal = work.propose(arguments={"note": "Rude"}, subjects=["customer:pat"], **CALL)
    world.approve(proposal, arguments={"note": "Polite"})
    work.dispatch(proposal)
    attempt, first = Attempt.objects.get(), Revision.objects.get(number=1)
    assert (attempt.tool_call, attempt.revision.number) == (True, 2)
    assert attempt.revision.record.named == attempt.revision.record.subjects == first.record.subjects != []


def test_a_sent_call_is_found_only_exactly_and_only_until_another_write(world):
    sent = world.open().sent("accepted", **CALL)
    work = world.open()
    assert find(work) == sent["proposal"]
    assert find(work, subject="ORDER-1") is find(work, tool_server="two") is None
    assert find(world.open(workflow="other")) is None
    scoped = type(world.agent)(None, work.worker.post(f"{work.path}/tokens", expires_at=world.later(hours=1))["token"])
    assert find(work, scoped) is None
    world.open(by=world.substitute).sent("accepted", destination="elsewhere")
    assert find(work) == sent["proposal"]
    world.open().sent("accepted", destination="another-of-its-own")
    assert find(work) is None


def test_an_unsent_call_in_another_case_is_found_only_by_its_proposer(world):
    proposal = world.open().propose(**CALL)
    assert find(world.open()) == proposal["id"]
    assert find(world.open(by=world.substitute)) is None


def test_a_connections_case_takes_any_number_of_calls(world, monkeypatch):
    monkeypatch.setattr("cases.queries.outcomes.MAX_OUTCOMES", 2)
    monkeypatch.setattr("cases.queries.case_state.MAX_OUTCOMES", 2)
    work = world.open("0")
    for key in "0123":
        work.leased("outcomes", key=key, description="Call it.")
        assert work.sent("accepted", key, arguments=[key], **CALL)["status"] == "acknowledged"


def test_a_call_frees_nothing_at_a_brokered_destination(world):
    world.destination(brokered=True, connector={"type": "http", "send": {"url": "https://payments.test/refunds"}})
    work = world.open("a", "b")
    work.dispatch(work.approved("a", **CALL))
    Attempt.objects.update(status="acknowledged")
    assert work.dispatch(work.approved("b", arguments={"n": 2}, **CALL), 409).blockers == {"effect_unverified"}


def test_a_cap_counts_a_call_against_its_own_data_subjects_even_once_lowered(world):
    world.policy(caps=[{"per": "data_subject", "window": "P1D", "count": 1, "then": "block"}])
    work = world.open("pat", "sam", "again")
    lowered = work.propose("pat", subjects=["customer:pat"], **CALL)
    world.approve(lowered, amount="25.00")
    work.dispatch(lowered)
    work.sent("accepted", "sam", subject="order-2", subjects=["customer:sam"], **CALL)
    again = work.approved("again", subject="order-3", subjects=["customer:pat"], **CALL)
    assert work.dispatch(again, 409).blockers == {"over_cap"}


def test_a_budget_counts_the_calls_that_are_not_loaded(world):
    work = world.open("a", "b", budget={"amount": "50.00", "currency": "USD"})
    work.sent("accepted", "a", **CALL)
    assert work.dispatch(work.approved("b", subject="order-2", **CALL), 409).blockers == {"over_limit"}


def test_what_people_say_of_a_call_is_erased_with_its_data_subjects(world):
    work, said = world.open(*"abcde"), {"reason": "Pat rang."}
    a, b, c, d, e = (work.propose(key, subject=key, subjects=["customer:pat"], **CALL) for key in "abcde")
    for proposal, verb in [(a, "decline"), (b, "request-changes")]:
        world.reviewer.post(f"/proposals/{proposal['id']}/{verb}", revision=1, **said)
    world.approve(e)
    world.reviewer.post(f"/proposals/{c['id']}/revoke", **said)
    world.reviewer.post(f"/refusals/{world.refuse(d, **said)['id']}/lift", **said)
    attempt = work.dispatch(e)
    work.report(attempt, "no_response")
    world.reviewer.post(f"/attempts/{attempt['id']}/resolve", status="succeeded", **said)

    def mentions():
        return sum(b"Pat rang" in bytes(record.body or b"") for record in Record.objects.all())

    assert mentions() == 6
    world.request("erasure", "customer:pat")
    world.run("propagation")
    assert mentions() == 0
