"""How many requests a guarded call takes, and what the one request leaves as it was."""

from casekeep_client import ApprovalPending, Blocked, Invalid, Unavailable
from tests.client.conftest import lose_reply, lose_request, opened, raised
from tests.support.world import Work


def routes(network):
    heard = [each.path.rpartition("/")[2] for each in network.stub.heard]
    network.stub.heard.clear()
    return heard


def test_a_call_takes_two_requests_and_its_saved_receipt_one(network, shop, unreviewed):
    with opened(network.client) as case:
        routes(network)
        assert shop.guarded(case, description="Refund the lamp.")("order-1", 40).called
        assert routes(network) == ["dispatch", "report"]
        assert shop.guarded(case)("order-1", 40).receipt == {"id": 1}
        assert routes(network) == ["dispatch"]
        assert case.read().outcomes["refund"].description == "Refund the lamp."

        assert shop.guarded(case, rationale=" ")("order-1", 40).receipt == {"id": 1}
        assert shop.guarded(case, rationale=lambda effect: 1 / 0)("order-1", 40).receipt == {"id": 1}
        assert "rationale" in raised(Invalid, shop.guarded(case, outcome="new", rationale=" "), "order-2", 40).errors
        assert raised(Blocked, shop.guarded(case, outcome="again"), "order-1", 5).codes == {"effect_unverified"}


def test_asking_for_approval_takes_one_request_and_survives_a_lost_reply(network, world, shop):
    with opened(network.client) as case:
        routes(network)
        raised(ApprovalPending, shop.guarded(case), "order-1", 40)
        assert routes(network) == ["dispatch"]
        network.on("/dispatch", lose_reply)
        assert raised(ApprovalPending, shop.guarded(case, outcome="second"), "order-2", 40).proposal.revision == 1
    assert "dispatch.blocked" not in Work(world, case.id, world.agent).events()


def test_a_lost_request_never_hands_back_another_senders_permission(network, world, shop, unreviewed):
    with opened(network.client) as case:
        network.on("/dispatch", lose_request, times=2)
        raised(Unavailable, shop.guarded(case), "order-1", 40)
        other = Work(world, case.id, world.agent)
        other.lease = case.session.lease
        other.leased("outcomes", key="refund", description="Refund it.")
        other.dispatch(other.propose())
    assert (other.outcome()["attempt"]["status"], shop.calls) == ("in_flight", [])
