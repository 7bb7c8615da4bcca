import asyncio

import pytest

from casekeep_client import Blocked, Client, NotFound, session
from tests.client.conftest import opened, raised
from tests.support.instance import eventually


def enter(block):
    with block as case:
        return case


def test_a_case_is_found_again_where_it_was_left(casekeep, world, live_server):
    with opened(casekeep, 1001) as first:
        assert first.checkpoint("assessed", summary="Cracked.", data={"photos": 2}) == 1
        first.complete("ask why?", "It fell.")
    assert "has ended" in str(raised(RuntimeError, first.checkpoint, "late"))
    assert first.read().raw["lease_holder"] is None
    record = enter(casekeep.case("refunds", reference="1001")).record
    assert (record.checkpoint.data, record.outcomes["ask why?"].result) == ({"photos": 2}, "It fell.")
    assert "objective" in str(raised(NotFound, enter, casekeep.case("refunds", reference="ticket-2")))

    page = casekeep.events(case=first.id)
    assert (page.events[0].type, page.events[0].case) == ("case.opened", first.id)
    assert casekeep.events(after=page.cursor, wait=0.01).events == ()

    async def with_a_token_for_the_case():
        async with Client(live_server.url, token).aio as client, client.case(id=first.id) as case:
            await case.checkpoint("decided")
            await case.complete("tell", None)
            assert (await case.read()).checkpoint.state == "decided"
            await case.close("Nothing is owed.")

    token = world.agent.post(f"/cases/{first.id}/tokens", expires_at=world.later(hours=1))["token"]
    asyncio.run(with_a_token_for_the_case())
    assert "case.closed" in [event.type for event in casekeep.events(after=page.cursor).events]


def test_the_lease_is_kept_alive_and_its_loss_stops_the_work(network, world, shop, unreviewed, monkeypatch):
    def beats():
        return sum(heard.path.endswith("/heartbeat") for heard in network.stub.heard)

    monkeypatch.setattr(session, "HEARTBEAT_SECONDS", 0.05)
    with opened(network.client) as case:
        for _ in range(2):
            world.wait(minutes=4)
            network.stub.heard.clear()
            eventually(lambda: beats() >= 2)
        case.checkpoint("still here")
        world.substitute.post(f"/cases/{case.id}/resume", takeover=True)
        eventually(lambda: case.session.lease is None)
        assert raised(Blocked, shop.guarded(case), "order-1", 40).codes == {"lease_lost"}
    assert shop.calls == []
    assert raised(Blocked, enter, opened(network.client)).codes == {"lease_held"}
    world.reviewer.post(f"/cases/{case.id}/cancel", reason="Withdrawn.")
    assert raised(Blocked, enter, opened(network.client)).codes == {"case_cancelled"}


@pytest.mark.parametrize(
    ("opening", "advice"),
    [
        ({"workflow": "refunds", "objective": "Refund."}, "your own `reference`"),
        ({"workflow": "refunds", "reference": "1", "subject": "x"}, "no `subject`"),
        ({"id": "ticket-1"}, "use `reference`"),
    ],
)
def test_a_mistaken_opening_is_explained(stub, opening, advice):
    assert advice in str(raised((TypeError, ValueError), enter, Client(stub().url, "token").case(**opening)))
