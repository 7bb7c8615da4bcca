"""Listing the inbox, and pulling from it, through the API."""

from collections import Counter
from functools import partial
from itertools import chain

import pytest
from django.db import connection, transaction

from benchmarks import bulk_cases
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.queue import Queue
from cases.actions import todos
from cases.models import Proposal
from core.db import clock
from retention.queries.access import Reader
from tests.casekeep.dashboard.inbox.test_inbox import one_of_everything
from tests.cases.test_races import race


def listed(caller, query="", field="amount"):
    return [item[field] for item in caller.get(f"/inbox?{query}")["results"]]


def pull(caller, **filters):
    return caller.post("/inbox/next", **filters)["item"]


def three(world):
    """The oldest is for 20, the largest for 4,800, and the one due soonest for 5."""
    world.open(objective="A torn sofa.").propose(subject="a", amount="20.00")
    world.open(workflow="travel", by=world.substitute, deadline=world.later(days=2)).propose(
        subject="b", action="credit_note", amount="4800.00", currency="EUR"
    )
    world.wait(hours=2)
    world.open(deadline=world.later(minutes=30), owner=world.reviewer.actor.name).propose(subject="c", amount="5.00")


def test_it_filters_searches_and_sorts(world):
    three(world)
    expected = {
        "": ["5.00", "4800.00", "20.00"],
        "order=amount": ["4800.00", "20.00", "5.00"],
        "order=age&kind=approval&q=": ["20.00", "4800.00", "5.00"],
        "workflow=Travel": ["4800.00"],
        "action=REFUND": ["5.00", "20.00"],
        "action=Credit+note": ["4800.00"],
        "agent=substitute": ["4800.00"],
        "owner=reviewer": ["5.00"],
        "min_amount=20&max_amount=100": ["20.00"],
        "currency=eur": ["4800.00"],
        "min_age_hours=1": ["4800.00", "20.00"],
        "due=soon": ["5.00"],
        "q=sofa": ["20.00"],
        **{query: [] for query in ["due=late", "q=piano", "kind=conflict", "workflow=none", "action=none"]},
    }
    assert {query: listed(world.reviewer, query) for query in expected} == expected
    assert listed(world.add_person(workflows=["travel"])) == ["4800.00"]
    assert listed(world.admin, "q=sofa") == []


def test_a_bad_filter_is_named(world):
    for query in ("kind=aproval", "order=size", "min_amount=NaN", "min_amount=-1", "q=%00", "cursor=x", "colour=red"):
        assert list(world.reviewer.get(f"/inbox?{query}", 400)["errors"]) == [query.partition("=")[0]]


@pytest.mark.parametrize("order", ["due", "amount", "age"])
def test_paging_gives_every_kind_once_and_in_order(world, order):
    one_of_everything(world, "lamp")
    three(world)
    whole, paged, path = world.reviewer.get(f"/inbox?order={order}")["results"], [], f"/inbox?order={order}&limit=3"
    while path:
        page = world.reviewer.get(path)
        paged, path = paged + page["results"], page["next"] and page["next"].partition("/api/v1")[2]
    assert paged == whole
    assert len({item["kind"] for item in whole}) == 6


def test_every_new_proposal_is_listed_though_no_job_has_run(world, monkeypatch):
    monkeypatch.setattr(todos, "BATCH", 1)
    proposals = [world.open().propose(subject=f"order-{n}")["id"] for n in range(3)]
    assert listed(world.reviewer, field="proposal") == proposals


def test_totals_keep_currencies_apart(world):
    three(world)
    world.run("inbox")
    totals = Queue(Reader(world.manager.actor, clock.now()), Filters(), everyone=True).totals()
    assert {(each.currency, each.count, each.amount) for each in totals} == {("USD", 2, 25), ("EUR", 1, 4800)}


def test_a_claim_shows_its_holder_outlives_a_recheck_lapses_and_blocks_no_decision(world):
    work, other = world.open(), world.add_person("other")
    proposal = work.propose()
    assert pull(world.reviewer)["claimed_by"] == "reviewer"
    work.checkpoint()
    world.policy(actions={"refund": {"approval_ttl": "PT1H"}})
    assert (pull(other), listed(other, field="claimed_by")) == (None, ["reviewer"])
    world.wait(minutes=11)
    assert listed(other, field="claimed_by") == [None]
    assert pull(other)["proposal"] == proposal["id"]
    world.approve(proposal)
    assert listed(other) == []


def test_the_second_approval_is_served_at_once_and_only_to_those_who_can_give_it(world):
    world.policy(actions={"refund": {"approvals": 2, "group": "finance"}})
    operator, finance = world.add_person(groups=["finance"]), world.add_person(groups=["finance"])
    proposal = world.open(by=world.add_agent(operator=operator.actor)).propose()
    assert (pull(operator), pull(world.add_person(workflows=["other"]))) == (None, None)
    assert pull(world.reviewer, kind="approval")["revision"] == 1
    world.approve(proposal)
    assert (pull(world.reviewer), pull(world.add_person())) == (None, None)
    assert pull(finance)["proposal"] == proposal["id"]


def test_next_takes_filters_in_the_body_or_the_query(world):
    three(world)
    assert pull(world.reviewer, order="amount", min_amount="10")["amount"] == "4800.00"
    assert world.reviewer.post("/inbox/next?order=age")["item"]["amount"] == "20.00"
    assert pull(world.reviewer, min_amount="10") is None


def test_a_declined_or_withdrawn_proposal_leaves_the_inbox(world):
    work = world.open("a", "b")
    first, second = (work.propose(key, subject=key) for key in "ab")
    assert len(listed(world.reviewer)) == 2
    world.reviewer.post(f"/proposals/{first['id']}/decline", revision=1, reason="Not owed.")
    work.worker.post(f"/proposals/{second['id']}/withdraw", lease=work.lease)
    assert listed(world.reviewer) == []


def copy_cases(world, total):
    world.run("inbox")
    with transaction.atomic():
        session = connection.connection
        session.execute("SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL session_replication_role = replica")
        sizes = bulk_cases.make_room(session, total)
        for table in bulk_cases.TABLES:
            bulk_cases.copy(session, table, sizes)
        session.execute("ANALYZE")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("items", [100, pytest.param(500, marks=pytest.mark.long)])
def test_five_reviewers_pulling_at_once_get_each_item_exactly_once(world, items):
    reviewers = [world.add_person() for _ in range(5)]
    world.open().propose()
    copy_cases(world, items)

    def drain(reviewer):
        return [item["proposal"] for item in iter(partial(pull, reviewer, kind="approval"), None)]

    served = race([partial(drain, reviewer) for reviewer in reviewers])

    assert Proposal.objects.count() == items
    assert Counter(chain(*served)) == Counter(str(pk) for pk in Proposal.objects.values_list("pk", flat=True))
    assert all(served)
