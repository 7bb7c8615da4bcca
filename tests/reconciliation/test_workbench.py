import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from reconciliation.actions import connector_tasks
from reconciliation.rules.faults import Fault
from tests.casekeep.dashboard.inbox.test_inbox import inbox
from tests.support.payments import running_payments


@pytest.fixture
def payments(world, tmp_path):
    with running_payments(world, tmp_path) as ledger:
        yield ledger


def subjects(text):
    return re.findall(r"Refund · (order-\d)", text)


def test_the_workbench_sorts_filters_and_totals_what_is_unsettled(world, desk):
    world.open().sent("no_response", subject="order-1", amount="10.00")
    world.wait(hours=1)
    world.open().sent("accepted", subject="order-2", amount="30.00")
    world.open().sent(subject="order-3", amount="20.00", currency="EUR", destination="bank")
    world.verify(world.open().sent("accepted", subject="order-4"), True)

    everything = desk.read("workbench")
    assert subjects(everything) == ["order-1", "order-2", "order-3"]
    assert re.search(r"At stake in USD.*?40\.00", everything, re.DOTALL)
    assert subjects(desk.read("workbench", sort="largest")) == ["order-2", "order-3", "order-1"]
    assert subjects(desk.read("workbench", only="overdue")) == ["order-1"]
    assert subjects(desk.read("workbench", destination="bank", currency="EUR")) == ["order-3"]
    assert "No unsettled effect matches" in desk.read("workbench", destination="elsewhere")
    world.wait(minutes=2)
    assert subjects(desk.read("workbench", status="unknown")) == ["order-1", "order-3"]
    assert desk.client.get("/workbench/?sort=up&currency=%00").status_code == 400

    desk.client.force_login(world.add_person(workflows=["other"]).actor)
    assert "Everything is settled" in desk.read("workbench")


def test_the_workbench_takes_the_same_queries_however_much_is_unsettled(world, desk, payments):
    counts = []
    for orders in ([1], [2, 3, 4]):
        for order in orders:
            world.open(owner="reviewer").sent("no_response", subject=f"order-{order}")
        with CaptureQueriesContext(connection) as queries:
            assert len(subjects(desk.read("workbench"))) == orders[-1]
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_identical_looks_are_folded_and_a_late_one_is_marked(world, desk, payments):
    work = world.open()
    attempt = work.sent("no_response")
    for _ in range(3):
        assert "Checked: not found." in desk.client.post(reverse("check-now", args=[attempt["id"]]), follow=True).text
    world.wait(minutes=5, seconds=10)
    connector_tasks.run_one()

    text = desk.read("reconcile", attempt["id"])
    assert "Not found, 3 times" in text
    assert "It began before the settling time ended" in text
    assert "Late by 5 minutes" in text
    assert "its URL may be mistyped" in text
    assert re.search(r"did not find it \(5 minutes[^)]* late\)", desk.read("case-timeline", work.id))


def test_a_connectors_fault_is_put_in_words(world, desk, payments):
    attempt = world.open().sent("no_response")
    payments.unlink()
    desk.client.post(reverse("check-now", args=[attempt["id"]]))
    assert "Could not tell" in desk.read("reconcile", attempt["id"])
    assert Fault.DROPPED.explanation in desk.read("workbench")


def test_an_effect_that_is_read_back_reaches_its_owner_only_once_overdue(world, payments):
    colleague = world.add_person()
    world.reviewer.get("/cases")
    world.open(owner="reviewer").sent("no_response")
    world.open().sent("accepted", subject="order-2")
    connector_tasks.run_one()
    assert inbox(world.reviewer) == {}

    world.wait(minutes=20)
    assert "Looked once; last: not found" in inbox(world.reviewer)["unknown"][0].notes
    assert set(inbox(world.reviewer)) == {"unknown", "unverified"}
    assert set(inbox(colleague)) == {"unverified"}


def test_a_dispute_reaches_its_owner_at_once(world, payments):
    colleague = world.add_person()
    world.reviewer.get("/cases")
    world.verify(world.open(owner="reviewer").sent("accepted"), True, observed={"amount": "4.00"})
    assert [item.status for item in inbox(world.reviewer)["unknown"]] == ["Disputed"]
    assert inbox(colleague) == {}


def test_the_inbox_says_when_another_cases_refusal_blocks_a_proposal(world):
    world.refuse(world.open().propose())
    world.open().propose(subject="ORDER-1")
    world.open().propose(subject="order-2")
    assert [item.status for item in inbox(world.reviewer)["approvals"]] == ["Blocked by a refusal", "Pending"]


def test_a_person_who_dispatches_to_a_brokered_destination_is_not_asked_to_send(world, desk, payments):
    world.destination(brokered=True)
    work = world.open()
    work.approved()
    desk.do("by-hand", work.id)
    shown = desk.open("dispatch-by-hand", work.id, "refund")
    assert "Do not send it yourself" in shown.text
    assert "Casekeep is sending it" in desk.send(shown).text
    assert "reviewer asked Casekeep to send" in desk.read("case-timeline", work.id)
