"""The guard, with reviewers and destinations that do all they may."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx

from casekeep_client import (
    ApprovalPending,
    Blocked,
    ChangesRequested,
    DifferentEffect,
    Effect,
    Erased,
    Failed,
    NotFound,
    OutcomeUnknown,
    Refused,
    effect_runner,
)
from tests.client.conftest import opened, raised
from tests.reconciliation.payments import Payments, run_job
from tests.support.instance import eventually
from tests.support.world import Work


def answered(status):
    request = httpx.Request("POST", "http://shop.invalid/refunds")
    return httpx.HTTPStatusError("No.", request=request, response=httpx.Response(status))


def test_a_function_runs_once_and_as_approved(casekeep, world, shop):
    with opened(casekeep, subjects=["email:pat@example.com"]) as case:
        proposal = raised(ApprovalPending, shop.guarded(case), "order-1", Decimal(40)).proposal
        assert (shop.calls, proposal.effect.arguments) == ([], {"note": "Broken"})
        world.approve(proposal.raw, amount="25.50")
        first = shop.guarded(case, readback=shop.find, correlation="id")("order-1", Decimal(40))
        case.close("Refunded.")
    assert (first.receipt, first.value, first.verified, first.called) == ({"id": 1}, {"id": 1}, True, True)
    assert world.agent.get(f"/attempts/{first.attempt_id}")["correlation_id"] == "1"

    with opened(casekeep) as case:
        again = shop.guarded(case)(amount=40.0, order="order-1")
        assert (again.receipt, again.effect, again.called) == ({"id": 1}, first.effect, False)
        assert "(amount)" in str(raised(DifferentEffect, shop.guarded(case), "order-1", 41))
        assert raised(Blocked, shop.guarded(case, outcome="another"), "order-1", 5).codes == {"case_closed"}
        world.request("erasure", "email:pat@example.com")
        raised(Erased, shop.guarded(case), "order-1", 40)
    assert [(call["amount"], call["key"]) for call in shop.calls] == [(Decimal("25.50"), first.effect.idempotency_key)]


def test_a_changed_amount_is_a_revision_and_a_reviewers_no_is_heard(casekeep, world, shop):
    with opened(casekeep) as case:
        refund = shop.guarded(case)
        world.approve(raised(ApprovalPending, refund, "order-1", 40).proposal.raw)
        second = raised(ApprovalPending, refund, "order-1", 400).proposal
        assert (second.outcome, second.revision) == ("refund", 2)
        world.reviewer.post(f"/proposals/{second.id}/request-changes", revision=2, reason="Too much.")
        assert raised(ChangesRequested, refund, "order-1", 400).reason == "Too much."
        third = raised(ApprovalPending, refund, "order-2", 39).proposal
        world.approve(third.raw, expires_at=world.later(minutes=1))
        world.wait(minutes=2)
        assert raised(ApprovalPending, refund, "order-2", 39).codes == {"approval_expired"}
        world.refuse(third.raw)
        assert "Not owed." in str(raised(Refused, shop.guarded(case, wait=600), "order-2", 39))
    assert shop.calls == []


def test_a_wait_ends_with_the_approval_and_undoes_nobodys_proposal(network, world, shop):
    def polled():
        return any("/events" in heard.path for heard in network.stub.heard)

    with opened(network.client) as case, ThreadPoolExecutor() as pool:
        raised(ApprovalPending, shop.guarded(case, wait=0.01), "order-1", 40)
        network.stub.heard.clear()
        overtaken = pool.submit(shop.guarded(case, wait=60), "order-1", 40)
        eventually(polled)
        network.on("/events", lambda deliver: (503, b""), times=2)
        proposal = raised(ApprovalPending, shop.guarded(case), "order-1", 30).proposal
        network.stub.heard.clear()
        waiting = pool.submit(shop.guarded(case, wait=60), "order-1", 30)
        eventually(polled)
        world.approve(proposal.raw)
        assert waiting.result().called
        assert raised(DifferentEffect, overtaken.result).effect.amount == 30
    assert [call["amount"] for call in shop.calls] == [30]


def test_an_exception_means_unknown_until_a_look_finds_the_effect(casekeep, shop, unreviewed, caplog):
    with opened(casekeep) as case:
        shop.fail_with(httpx.ReadTimeout("Nothing came back."))
        unknown = raised(OutcomeUnknown, shop.guarded(case, rejects=httpx.HTTPError, wait=600), "order-1", 40)
        assert (unknown.attempt_status, type(unknown.__cause__)) == ("unknown", httpx.ReadTimeout)
        for readback in (lambda effect: None, lambda effect: True):
            raised(OutcomeUnknown, shop.guarded(case, readback=readback), "order-1", 40)
        assert "must return a dict" in caplog.text
        found = shop.guarded(case, readback=shop.find)("order-1", 40)
        assert (found.verified, found.receipt, len(shop.calls)) == (True, None, 1)

        shop.then = None
        wrong = shop.guarded(case, outcome="second", readback=lambda effect: {"amount": 99})
        assert raised(OutcomeUnknown, wrong, "order-2", 40).attempt_status == "disputed"


def test_only_a_definite_rejection_allows_another_attempt(casekeep, shop, unreviewed):
    with opened(casekeep) as case:
        refund = shop.guarded(case, rejects=[httpx.HTTPStatusError])
        shop.fail_with(answered(422))
        raised(httpx.HTTPStatusError, refund, "order-1", 40)
        shop.fail_with(answered(503))
        raised(OutcomeUnknown, refund, "order-1", 40)
        assert len(shop.calls) == 2
        assert shop.calls[0]["key"] == shop.calls[1]["key"]

        shop.then = lambda: httpx.Response(500)
        raised(OutcomeUnknown, shop.guarded(case, outcome="unraised"), "order-2", 40)

        stock = {}
        look_up = case.guard(lambda item: stock[item], action="look_up", destination="shop", subject="item")
        raised(KeyError, look_up, "lamp")
        stock["lamp"] = 3
        assert look_up("lamp").verified


def test_threads_and_tasks_share_one_lease_and_one_send(casekeep, shop, unreviewed):
    def in_a_thread():
        with opened(casekeep) as case:
            return shop.guarded(case)("order-1", 40)

    async def in_a_task():
        async with opened(casekeep.aio) as case:
            return await shop.guarded(case)("order-1", 40)

    async def all_at_once():
        return await asyncio.gather(*map(asyncio.to_thread, [in_a_thread] * 2), in_a_task(), in_a_task())

    results = asyncio.run(all_at_once())
    assert [result.receipt for result in results] == [{"id": 1}] * 4
    assert sum(result.called for result in results) == len(shop.calls) == 1


def test_a_worker_finishes_what_another_proposed_and_repeats_nothing_done_by_hand(casekeep, world, shop):
    work = world.open("refund", "postage", by=world.substitute)
    world.approve(work.propose(arguments={"to": "card"}), amount="10")
    by_hand = {"action": "refund", "subject": "order-2", "destination": "shop", "amount": "5", "currency": "USD"}
    world.reviewer.post(f"{work.path}/manual-effects", outcome="postage", evidence="At the till.", **by_hand)
    sent = []
    with casekeep.case(id=work.id, takeover=True) as case:
        assert case.record.outcomes["refund"].next == "dispatch"
        raised(NotFound, case.finish, "misspelt", sent.append)
        assert [case.finish("refund", sent.append).called for _ in range(2)] == [True, False]
        assert not shop.guarded(case, outcome="postage")("order-2", 5).called
        assert not case.perform("postage", Effect(**by_hand), sent.append).called
    assert [(effect.subject, effect.amount, effect.arguments) for effect in sent] == [("order-1", 10, {"to": "card"})]


def test_the_same_effect_in_another_case_waits_for_a_reviewer(casekeep, world, shop, unreviewed):
    with opened(casekeep) as case:
        shop.guarded(case, readback=shop.find)("order-1", 40)
    with opened(casekeep, "ticket-2") as case:
        world.approve(raised(ApprovalPending, shop.guarded(case), "order-1", 40).proposal.raw, allow_repeat=True)
        assert shop.guarded(case)("order-1", 40).receipt == {"id": 2}


def test_at_a_brokered_destination_casekeep_sends(casekeep, world, stub, shop, unreviewed):
    payments = Payments(world, stub, "shop").connect(brokered=True)

    def with_a_worker(call):
        eventually(lambda: run_job() or call.done())
        return call.result()

    with opened(casekeep) as case, ThreadPoolExecutor() as pool:
        payments.on_send = 422, {"error": "No such card."}
        raised(Failed, with_a_worker, pool.submit(shop.guarded(case), "order-1", 40))
        payments.on_send = None
        result = with_a_worker(pool.submit(shop.guarded(case), "order-1", 40))
    assert (result.called, shop.calls, len(payments.records)) == (False, [], 1)


def test_a_fresh_read_is_waited_for(casekeep, world, stub, shop, monkeypatch):
    # The worker makes the read during the pause that Casekeep asks for.
    monkeypatch.setattr(effect_runner, "sleep", lambda seconds: run_job() or ())
    source = {"prefix": "crm://", "url": stub((200, {"version": 1})).url + "/{id}"}
    world.destination("crm", connector={"type": "http", "source": source})
    world.policy(actions={"refund": {"approvals": 0, "fresh_read": True}})
    with opened(casekeep, target="crm://order-1") as case:
        run_job()
        world.wait(minutes=1)
        assert shop.guarded(case)("order-1", 40).called
    assert "dispatch.blocked" in Work(world, case.id, world.agent).events()
