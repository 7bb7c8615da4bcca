"""Briefs, records, waits, undos and sources, through the blocking and the async client."""

import asyncio
import inspect
from datetime import timedelta

import pytest

from casekeep_client import ApprovalPending, AsyncCase, AsyncClient, Blocked, Case, Client, Forbidden, Invalid, context
from tests.client.conftest import opened, raised


@pytest.mark.parametrize(("blocking", "awaiting"), [(Case, AsyncCase), (Client, AsyncClient)])
def test_the_async_client_takes_what_the_blocking_one_takes(blocking, awaiting):
    def methods(holder):
        found = inspect.getmembers(holder, inspect.isfunction)
        return {name: list(inspect.signature(each).parameters) for name, each in found if name[0] != "_"}

    closing = {"close", "aclose"} if blocking is Client else set()
    one, other = ({k: v for k, v in methods(each).items() if k not in closing} for each in (blocking, awaiting))
    assert one == other


def test_records_are_kept_pinned_and_found_across_pages(casekeep, monkeypatch):
    monkeypatch.setattr(context, "MAX_PAGE_SIZE", 2)
    with opened(casekeep) as case:
        rule = case.add_record("Refund only to the card that paid.")
        logs = [case.add_record({"line": f"parcel{number}"}, kind="log") for number in range(4)]
        assert [each.id for each in case.find_records(kind="log", limit=3)] == logs[:0:-1]
        assert [each.content for each in case.find_records(q="parcel2")] == [{"line": "parcel2"}]
        case.pin(rule)
        assert [each.id for each in case.find_records() if each.pinned] == [rule]
        case.unpin(rule)
        assert not any(each.pinned for each in case.find_records())
        assert case.read_record(case.add_record("A draft.", lifetime="working")).content == "A draft."
        assert raised(Invalid, case.add_record, "A note.", pined=True).errors.keys() == {"pined"}
        assert "max_chars" in raised(Invalid, case.brief, max_chars=10).errors


def test_an_async_worker_gets_what_the_last_one_left(casekeep, world, live_server):
    reviewer, source = world.reviewer, world.source

    async def work():
        async with Client(live_server.url, source.token).aio as feeder, casekeep.aio as client:
            assert await feeder.find_source("crm://a") is None
            await feeder.declare_source("crm://a", 1)
            async with opened(client, outcomes=[{"key": "refund", "description": "Pay it back."}]) as case:
                assert case.during_pause == ()
                note = await case.add_record("Refund only to the card that paid.")
                await case.pin(note)
                await case.checkpoint("asked", summary="Cracked.", open_questions=["Is there a photo?"])
                await case.checkpoint("asked", sources=[{"uri": "crm://a", "version": 1}], decisions=["No return."])
                wait = await case.start_wait("A photo.", until=timedelta(days=1), outcome="refund")
            new = await asyncio.to_thread(reviewer.post, f"/records/{note}/supersede", content="Any.", reason="-")

            async with opened(client) as case:
                record, brief = case.record, await case.brief(outcome="refund", max_chars=3000)
                assert (record.summary.text, record.decisions[0].text) == ("Cracked.", "No return.")
                assert (record.waits, record.sources[0].freshness) == ((wait,), "current")
                assert "Is there a photo?" in f"{brief}" and new["id"] in [item.record for item in brief.items]
                assert (await case.read_record(note)).successor == new["id"]
                assert (await client.find_source("crm://a")).declared_by == "source"
                await case.unpin(new["id"])
                assert [(each.kind, each.pinned) for each in await case.find_records()] == [("note", False)]
                await case.end_wait(wait.id, "It came.")
                await case.checkpoint("seen", answered=[{"question": record.open_questions[0].id, "answer": "Yes."}])
                record = await case.read()
                assert record.waits == record.open_questions == ()

    asyncio.run(work())
    raised(Forbidden, casekeep.declare_source, "crm://a", 2)


def test_a_worker_learns_what_happened_during_its_pause(casekeep, world, shop):
    with opened(casekeep) as case:
        case.start_wait("The parcel's return.", until=timedelta(days=1))
        proposal = raised(ApprovalPending, shop.guarded(case), "order-1", 40).proposal
    world.approve(proposal.raw)
    with opened(casekeep) as case:
        assert [(event.type, event.case) for event in case.during_pause] == [("proposal.approved", case.id)]


def test_closing_asks_about_an_effect_that_is_not_undone(casekeep, world, shop):
    world.policy(actions={"refund": {"approvals": 0, "undo": "charge"}})
    with opened(casekeep) as case:
        assert shop.guarded(case, readback=shop.find)("order-1", 40).verified
        assert raised(Blocked, case.close, "Refunded.").codes == {"effect_not_undone"}
        case.close("Refunded.", keep_effects=["refund"])
