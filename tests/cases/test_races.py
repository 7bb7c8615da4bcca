"""Requests that arrive together, each on its own database connection."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from django.db import connection

from cases.models import Approval, Attempt, Case
from tests.support.world import REFUND

pytestmark = pytest.mark.django_db(transaction=True)

RACERS = 20


def race(requests):
    start = Barrier(len(requests))

    def run(request):
        try:
            connection.ensure_connection()
            start.wait(60)
            return request()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(run, requests))


def post(caller, path, key=None, /, **body):
    return partial(caller.call, "POST", path, body, key=key)


def dispatch(work, proposal, key=None):
    return post(work.worker, f"/proposals/{proposal['id']}/dispatch", key, lease=work.lease)


def assert_permissions(replies, count, *, others):
    assert Counter(reply.code for reply in replies) == {201: count, 409: len(replies) - count}
    assert sum(reply.get("may_send", False) for reply in replies) == Attempt.objects.count() == count
    assert all(reply.blockers == {others} for reply in replies if reply.code == 409)


@pytest.fixture(autouse=True)
def permissions_outlast_the_race(world):
    world.destination(send_seconds=3600)


def test_racing_dispatches_of_one_proposal_give_one_permission(world):
    work = world.open()

    replies = race([dispatch(work, work.approved())] * RACERS)

    assert_permissions(replies, 1, others="effect_in_flight")
    assert Case.objects.get().duplicates_prevented == RACERS - 1


def test_racing_dispatches_for_one_slot_across_cases_give_one_permission(world):
    cases = [world.open() for _ in range(RACERS)]
    spellings = ["order-1", "ORDER-1"]
    proposals = [work.approved(amount=f"{n + 1}.00", subject=spellings[n % 2]) for n, work in enumerate(cases)]

    replies = race(list(map(dispatch, cases, proposals)))

    assert_permissions(replies, 1, others="effect_in_flight")


def test_racing_dispatches_cannot_overspend_a_budget(world):
    keys = [f"refund-{n}" for n in range(RACERS)]
    work = world.open(*keys, budget={"amount": "130.00", "currency": "USD"})

    replies = race([dispatch(work, work.approved(key, subject=key, amount="40.00")) for key in keys])

    assert_permissions(replies, 3, others="over_limit")
    assert work.read()["budget"]["spent"] == "120.00"


def test_racing_dispatches_with_one_idempotency_key_give_one_permission(world):
    work = world.open()

    replies = race([dispatch(work, work.approved(), "one-key")] * RACERS)

    assert sum(reply.get("may_send", False) for reply in replies) == 1
    assert {reply["id"] for reply in replies if reply.code == 201} == {str(Attempt.objects.get().pk)}
    assert all(reply["code"] == "idempotency_in_progress" for reply in replies if reply.code != 201)


def test_a_dispatch_racing_the_success_of_the_same_effect_is_never_permitted(world):
    for n in range(3):
        first, second = world.open(), world.open()
        proposal = second.approved(subject=f"order-{n}")
        attempt = first.sent("accepted", subject=f"order-{n}")
        verify = post(world.reviewer, f"/attempts/{attempt['id']}/verify", found=True, evidence="The ledger.")

        verified, *replies = race([verify, *[dispatch(second, proposal)] * 3])

        assert verified["status"] == "succeeded"
        assert all(reply.blockers in ({"effect_unverified"}, {"effect_done"}) for reply in replies)


def test_racing_opens_of_one_reference_make_one_case(world):
    request = post(world.agent, "/cases", workflow="new-workflow", objective="Refund it.", reference="ticket-7")

    replies = race([request] * RACERS)

    assert Counter(reply.code for reply in replies) == {201: 1, 200: RACERS - 1}
    assert {reply["id"] for reply in replies} == {str(Case.objects.get().pk)}


def test_racing_opens_with_one_idempotency_key_make_one_case(world):
    replies = race([post(world.agent, "/cases", "one-key", workflow="refunds", objective="Refund it.")] * RACERS)

    assert {reply["id"] for reply in replies if reply.code == 201} == {str(Case.objects.get().pk)}
    assert all(reply["code"] == "idempotency_in_progress" for reply in replies if reply.code != 201)


def test_racing_resumes_give_one_lease(world):
    work = world.open(resume=False)

    replies = race([post(world.add_agent(), f"{work.path}/resume") for _ in range(RACERS)])

    assert sum(reply["lease"] is not None for reply in replies) == 1
    assert all(reply["lease"] or reply.blockers == {"lease_held"} for reply in replies)


def test_an_approval_racing_an_edit_never_covers_the_edit(world):
    for n in range(4):
        work = world.open()
        proposal = work.propose()
        larger = REFUND | {"amount": "400.00"}
        approve = post(world.reviewer, f"/proposals/{proposal['id']}/approve", revision=1)
        edit = post(work.worker, f"{work.path}/proposals", lease=work.lease, outcome="refund", **larger)

        approval, edited = race([approve, edit]) if n % 2 else reversed(race([edit, approve]))

        assert edited["revision"] == 2
        assert approval.code == 201 or approval["code"] == "stale_revision"
        assert work.dispatch(proposal, 409).blockers == {"approval_pending"}
    assert not Approval.objects.filter(revision__number=2).exists()
