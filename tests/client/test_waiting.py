"""Waiting on the feed. The tests' server holds no reply, so the network stands in for what happens meanwhile."""

from casekeep_client import ApprovalPending, Blocked, feed
from tests.client.conftest import lose_request, opened, raised


def holds_asked(network):
    """For each request to the feed, whether it asked to be held."""
    return ["wait=" in heard.path for heard in network.stub.heard if "/events" in heard.path]


def during_the_hold(network, happen, then=lambda deliver: deliver()):
    def fault(heard, deliver):
        if "wait=" not in heard.path:
            return deliver()
        network.fault = None
        happen()
        return then(deliver)

    network.fault = fault


def test_a_lost_hold_loses_no_event(network, world):
    case = world.open()
    during_the_hold(network, case.checkpoint, then=lose_request)
    page = network.client.events(after="now", case=case.id, wait=600)
    assert [event.type for event in page.events] == case.events()[-1:]
    assert holds_asked(network) == [False, True, False]


def test_an_outage_just_after_the_approval_does_not_start_another_hold(network, world, shop, monkeypatch):
    def approve():
        world.approve(proposal.raw)
        network.on("/outcomes", lose_request, times=2)

    monkeypatch.setattr(feed, "MAX_PAUSE", 0.01)
    with opened(network.client) as case:
        proposal = raised(ApprovalPending, shop.guarded(case), "order-1", 40).proposal
        during_the_hold(network, approve)
        assert shop.guarded(case, wait=600)("order-1", 40).called
    assert holds_asked(network) == [False, True, False]


def test_a_wait_ends_at_a_deadline_that_brings_no_event(network, world, shop):
    with opened(network.client, deadline=world.later(minutes=2)) as case:
        during_the_hold(network, lambda: world.wait(minutes=2))
        assert "deadline_passed" in raised(Blocked, shop.guarded(case, wait=600), "order-1", 40).codes
