"""Caps on what may go through in a rolling window, across cases and action names."""

from collections import Counter
from decimal import Decimal
from itertools import count
from random import Random

import pytest
from django.db import connection
from django.db.models import Count, Sum
from django.test.utils import CaptureQueriesContext

from cases.actions.fallback import record_manual_effect
from cases.models import Attempt, CapCharge, CapTotal, Todo
from cases.rules.inputs import DoneByHand
from core.models import Actor
from tests.cases.test_races import RACERS, dispatch, race
from tests.reconciliation.payments import Payments

PAT = "email:pat@example.com"
AUTOMATIC = {"approvals": 1, "tiers": [{"up_to": {"amount": "50.00", "currency": "EUR"}, "approvals": 0}]}
PENDING, OVER = {"approval_pending"}, {"over_cap"}

_orders = count(1)


def cap(limit="100.00", **fields):
    amount = {"amount": {"amount": limit, "currency": "EUR"}} if limit else {}
    return {"per": "data_subject", "window": "P1D", "then": "approve", **amount, **fields}


def capped(world, *caps, **policy):
    """Set these caps on a workflow that has a reviewer, and that otherwise needs no approval."""
    assert world.reviewer
    world.policy(**{"default": {"approvals": 0}, "caps": list(caps), **policy})


class Payment:
    """A proposal in a case of its own, unless it is given one."""

    def __init__(self, world, amount="50.00", *, work=None, outcome="refund", case=(), **fields):
        self.work = work or world.open(**{"subjects": [PAT], **dict(case)})
        effect = {"subject": f"order-{next(_orders)}", "amount": amount, "currency": amount and "EUR", **fields}
        self.proposal = self.work.propose(outcome, **effect)

    def send(self):
        self.work.resume()
        return self.work.dispatch(self.proposal)

    def blockers(self):
        self.work.resume()
        return self.work.dispatch(self.proposal, 409).blockers

    def todos(self):
        self.work.world.run("inbox")
        return list(Todo.objects.filter(case=self.work.id).values_list("kind", "code"))


def pay(world, amount="50.00", **fields):
    payment = Payment(world, amount, **fields)
    attempt = payment.send()
    payment.work.report(attempt, "accepted")
    world.verify(attempt, True)
    return attempt


@pytest.mark.django_db(transaction=True)
def test_parallel_workers_that_split_400_get_100_out_before_a_person_is_asked(world):
    world.destination(send_seconds=3600)
    capped(world, cap(), default=AUTOMATIC)
    actions = ["refund", "credit", "goodwill", "Refund"]
    spellings = [PAT, "email:Pat@Example.com", "mailto:pat@example.com"]
    parts = [
        Payment(world, "20.00", action=actions[n % 4], case={"by": world.add_agent(), "subjects": [spellings[n % 3]]})
        for n in range(RACERS)
    ]
    assert parts[0].todos() == []

    replies = race([dispatch(part.work, part.proposal) for part in parts])

    assert Counter(reply.code for reply in replies) == {201: 5, 409: 15}
    assert Attempt.objects.aggregate(total=Sum("amount"))["total"] == 100
    assert all(reply.blockers == PENDING for reply in replies if reply.code == 409)
    world.run("inbox")
    assert Todo.objects.filter(kind="approval").count() == 15


@pytest.mark.django_db(transaction=True)
def test_a_cap_added_during_dispatches_counts_each_of_them_once(world):
    capped(world)
    parts = [Payment(world, "10.00") for _ in range(6)]
    body = {"default": {"approvals": 0}, "caps": [cap()]}

    race([lambda: world.admin.put("/workflows/refunds", **body), *(dispatch(p.work, p.proposal) for p in parts)])

    assert list(CapTotal.objects.values_list("amount", "count")) == [(60, 6)]


def test_an_unknown_effect_counts_and_a_failed_one_does_not(world):
    capped(world, cap())
    lost, rejected, third = (Payment(world) for _ in range(3))
    lost.work.report(lost.send(), "no_response")
    attempt = rejected.send()
    assert third.blockers() == PENDING
    assert third.todos() == [("approval", "approval_pending")]

    rejected.work.report(attempt, "rejected")

    assert third.todos() == []
    third.send()
    assert rejected.blockers() == PENDING


def test_a_failed_effect_that_is_found_after_all_counts_again(world):
    capped(world, cap())
    first = Payment(world, "80.00")
    first.work.report(attempt := first.send(), "rejected")

    world.verify(attempt, True)

    assert Payment(world).blockers() == PENDING


@pytest.mark.parametrize(
    ("seen", "used"), [({"amount": "90.00"}, 90), ({"amount": "5.00"}, 5), ({"amount": "1.00", "currency": "USD"}, 20)]
)
def test_an_effect_counts_at_its_real_amount(world, seen, used):
    capped(world, cap())
    attempt = Payment(world, "20.00").send()

    world.verify(attempt, True, observed=seen)
    world.resolve(attempt, "succeeded")

    assert CapTotal.objects.get().amount == used


def test_work_done_by_hand_counts_and_is_flagged_if_it_was_over(world):
    capped(world, cap(then="block"))

    def by_hand(subject):
        effect = {"action": "refund", "subject": subject, "destination": "bank", "amount": "60.00", "currency": "EUR"}
        done = DoneByHand(outcome="refund", result="accepted", evidence="Paid at the counter.", **effect)
        return record_manual_effect(case_id=world.open(subjects=[PAT]).id, done=done, by=world.reviewer.actor)

    assert not by_hand("one").unapproved
    assert Payment(world).blockers() == OVER
    assert by_hand("two").unapproved


def test_reads_and_imported_history_never_count(world):
    capped(world)
    Attempt.objects.filter(pk=pay(world)["id"]).update(imported=True)
    capped(world, cap(None, count=1), actions={"look": {"kind": "read"}})

    Payment(world, action="look").send()
    Payment(world).send()

    Payment(world, action="look").send()
    assert Payment(world).blockers() == PENDING


@pytest.mark.parametrize(
    ("per", "first", "same", "other"),
    [
        ("subject", {"subject": "Order 7"}, {"subject": "ORDER  \u200b7", "action": "credit"}, {"subject": "Order 8"}),
        (
            "data_subject",
            {"case": {"subjects": ["customer:ab1", "customer:Ab1"]}},
            {"case": {"subjects": ["customer:decoy", "Customer: AB1"]}},
            {"case": {"subjects": ["customer:ab2"]}},
        ),
        ("workflow", {}, {"case": {"workflow": "REFUNDS", "subjects": []}}, {"action": "notify"}),
    ],
)
def test_respelling_escapes_no_cap(world, per, first, same, other):
    capped(world, cap(per=per, actions=["Ref*", "credit"], then="block"))
    pay(world, "50.00", **first)
    assert CapTotal.objects.get().amount == 50

    assert Payment(world, "50.01", **{"action": "REFUND", **same}).blockers() >= OVER
    Payment(world, "100.00", **other).send()


def test_caps_for_each_agent_and_each_case(world):
    capped(world, cap(per="agent"), cap(None, per="case", count=1, then="block"))
    work = world.open("refund", "second")
    pay(world, "60.00", work=work)

    assert Payment(world, "1.00", work=work, outcome="second").blockers() == OVER
    assert Payment(world).blockers() == PENDING
    Payment(world, case={"by": world.substitute}).send()


@pytest.mark.parametrize(
    ("fields", "why"),
    [({"amount": None}, "no amount"), ({"currency": "USD"}, "in USD"), ({"case": {"subjects": []}}, "no data subject")],
)
def test_what_a_cap_cannot_compare_is_over_it(world, fields, why):
    capped(world, cap(then="block"))

    [blocker] = Payment(world, **fields).work.read()["blockers"]

    assert blocker["code"] == "over_cap"
    assert "100.00 EUR for each data subject in 1 day" in blocker["message"]
    assert why in blocker["message"]


def test_an_effect_counts_against_a_data_subject_who_is_named_afterwards(world):
    capped(world, cap())
    first = Payment(world, "80.00", case={"subjects": ["customer:7"]})
    first.send()
    waiting = Payment(world)
    assert waiting.todos() == []

    world.agent.post(f"{first.work.path}/subjects", subjects=[PAT])

    assert waiting.todos() == [("approval", "approval_pending")]


def test_a_cap_that_is_added_or_tightened_counts_what_is_in_its_window(world):
    capped(world)
    pay(world, "30.00")
    world.wait(hours=30)
    pay(world, "40.00")
    waiting = Payment(world)

    for settings, todos in [(cap(), 0), (cap("89.99"), 1), (cap(), 0), (cap(window="P2D"), 1)]:
        capped(world, settings)
        assert len(waiting.todos()) == todos

    capped(world)
    assert not CapCharge.objects.exists()
    assert not CapTotal.objects.exists()
    waiting.send()


def test_another_cases_dispatch_puts_a_proposal_in_the_inbox_and_an_approval_lets_it_through(world):
    capped(world, cap())
    waiting, unrelated = Payment(world), Payment(world, case={"subjects": ["customer:7"]})
    assert waiting.todos() == []

    pay(world, "60.00")

    assert waiting.todos() == [("approval", "approval_pending")]
    assert "this would make 110.00 EUR" in Todo.objects.get().message
    assert unrelated.todos() == []
    world.approve(waiting.proposal)
    waiting.send()
    assert CapTotal.objects.get().amount == 110


def test_a_blocking_cap_outranks_an_approval_and_clears_as_its_window_rolls(world):
    capped(world, cap(then="block", window="PT2H"))
    waiting = Payment(world)
    world.approve(waiting.proposal)
    pay(world, "60.00")
    world.wait(minutes=119)
    assert waiting.blockers() == OVER
    assert waiting.work.read()["verdict"] == "escalate"
    assert waiting.todos() == [("decision", "over_cap")]

    world.wait(minutes=2)

    assert waiting.todos() == []
    waiting.send()


@pytest.mark.parametrize("per", ["subject", "data_subject"])
def test_an_erasure_resets_no_cap_and_what_is_kept_goes_with_the_window(world, per):
    rule = {"approvals": 0, "repeat_window": "PT1S"}
    capped(world, cap(per=per), default=rule)
    pay(world, "60.00", subject="order")
    world.wait(minutes=1)
    request = world.request("erasure", PAT)
    world.run("propagation")

    def kept():
        certificate = world.privacy.get(f"{request}/certificate")
        assert certificate["status"] == "done"
        return set(certificate["hashes_kept"])

    assert kept() == {"erased_subject", "cap"}
    capped(world, cap(per=per, window="PT30H"), default=rule)
    returned = Payment(world, subject="order")
    assert returned.blockers() == PENDING

    world.wait(hours=30)
    world.run("propagation")

    assert kept() == {"erased_subject"}
    assert not CapCharge.objects.exists()
    assert not CapTotal.objects.exists()
    returned.send()


def test_totals_always_equal_the_effects_in_their_windows(world):
    random, sent = Random(14), []
    capped(world, cap("9999.00", per="workflow", window="PT3H"))
    for hour in range(12):
        payment = Payment(world, f"{random.randint(1, 50)}.00")
        result = random.choice(["accepted", "rejected", "no_response"])
        attempt = payment.work.report(payment.send(), result)
        sent.append(Decimal(0 if result == "rejected" else attempt["amount"]))
        if hour % 4 == 0:
            world.run("propagation")
        over = Payment(world, "10000.00").work.read()["blockers"][0]["message"]
        assert f"{10000 + sum(sent[-3:]):,.2f} EUR" in over
        world.wait(hours=1)

    summed = CapCharge.objects.aggregate(amount=Sum("amount"), count=Sum("count"), charges=Count("pk"))
    assert CapTotal.objects.values(*summed).get() == summed


def test_three_caps_add_three_statements_to_a_dispatch_whatever_their_history(world):
    def statements():
        payment = Payment(world, "1.00")
        with CaptureQueriesContext(connection) as queries:
            payment.work.dispatch(payment.proposal)
        return len(queries)

    capped(world)
    statements()
    without = statements()
    capped(world, cap(), cap(per="subject"), cap(per="workflow"))

    assert {statements() for _ in range(3)} == {without + 3}


def test_a_brokered_send_is_not_held_back_by_the_cap_that_it_spent(world, stub):
    payments = Payments(world, stub).connect(brokered=True)
    capped(world, cap(then="block"))

    payments.after(Payment(world, "100.00").send())

    assert payments.count("POST") == 1


def test_a_postponed_send_does_not_outlive_the_approval_that_a_cap_asked_for(world, stub):
    payments = Payments(world, stub).connect(brokered=True)
    capped(world, cap())
    payments.on_send = 429, {}, {"Retry-After": "3600"}
    payments.after(Payment(world).send())
    payments.on_send = None
    large = Payment(world, "200.00")
    world.approve(large.proposal, expires_at=world.later(minutes=10))

    assert payments.after(large.send())["status"] == "failed"
    assert payments.count("POST") == 1


@pytest.mark.parametrize(("amount", "sends"), [("100.00", 1), ("100.01", 0)])
def test_a_brokered_send_is_recalled_if_the_approver_that_a_cap_asked_for_has_left(world, stub, amount, sends):
    payments = Payments(world, stub).connect(brokered=True)
    capped(world, cap())
    payment = Payment(world, amount)
    world.approve(payment.proposal)
    attempt = payment.send()
    Actor.objects.filter(pk=world.reviewer.actor.pk).update(workflows=["returns"])

    world.run("reconciliation")

    assert payments.count("POST") == sends
    assert (Attempt.objects.get(pk=attempt["id"]).status == "failed") == (not sends)


def test_in_observe_mode_a_cap_stops_nothing_and_still_counts(world):
    capped(world, cap(then="block"), mode="observe")

    assert [Payment(world, "60.00").send()["would_block"] for _ in range(2)] == [[], ["over_cap"]]

    capped(world, cap("130.00", then="block"))
    assert Payment(world, "10.01").blockers() == OVER
