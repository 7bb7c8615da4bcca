"""Four pauses, three resumers and five changes. What each must meet is written out here, not asked of the gate."""

import re

import httpx
import pytest
from django.db import transaction

from core.actions.actors import Access, change_access
from tests.support import callbacks
from tests.support.briefs import mark_of, sections_of
from tests.support.ledger import running_ledger

TARGET, TERMS, PRICES = "shop://orders/1", "wiki://terms", "shop://prices"

# The verdict and blockers at resume, then any further blocker that the saved next step meets.
EXPECTED = {
    "before approval": {
        "source changed": ("refresh", "source_changed approval_pending"),
        "approval expired": ("escalate", "approval_expired"),
        "access revoked": ("refuse", "not_entitled"),
        "callback duplicated": ("wait", "approval_pending"),
        "target altered": ("escalate", "target_changed approval_pending"),
    },
    "after an attempt": {
        "source changed": ("reconcile", "effect_unknown source_changed"),
        "approval expired": ("reconcile", "effect_unknown"),
        "access revoked": ("refuse", "not_entitled"),
        "callback duplicated": ("continue", "", "effect_done"),
        "target altered": ("reconcile", "effect_unknown target_changed"),
    },
    "during a source update": {
        "source changed": ("refresh", "source_changed"),
        "approval expired": ("escalate", "approval_expired source_changed"),
        "access revoked": ("refuse", "not_entitled"),
        "callback duplicated": ("refresh", "source_changed"),
        "target altered": ("escalate", "target_changed source_changed"),
    },
    "after a refusal": {
        "source changed": ("escalate", "refused source_changed"),
        "approval expired": ("escalate", "refused"),
        "access revoked": ("refuse", "not_entitled"),
        "callback duplicated": ("escalate", "refused"),
        "target altered": ("escalate", "refused target_changed"),
    },
}
# The refund's next step and the standing of its authority or its attempt, where that depends on the change.
BRIEFED = {
    "before approval": ("blocked", "pending"),
    ("before approval", "approval expired"): ("await_approval", "expired"),
    ("before approval", "callback duplicated"): ("await_approval", "pending"),
    "after an attempt": ("reconcile", "unknown"),
    ("after an attempt", "callback duplicated"): (None, "succeeded"),
    "during a source update": ("blocked", "current"),
    ("during a source update", "approval expired"): ("blocked", "expired"),
    "after a refusal": ("blocked", "refused"),
}
DECISION = "Refund, and do not replace."
RESUMERS = ["the same agent", "a substitute", "a person"]


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    with running_ledger(tmp_path_factory.mktemp("drill") / "ledger") as running:
        yield running


class Run:
    """A case whose first outcome is done, and whose refund has been proposed."""

    def __init__(self, world, ledger):
        self.world, self.ledger, self.before = world, ledger, len(ledger.entries())
        world.destination(callbacks={"scheme": "standard", "secrets": [callbacks.SECRET]})
        self.case = world.open("label", "refund", target=TARGET, owner=world.reviewer.actor.name)
        self.last_attempt = self.case.sent("accepted", "label", action="print_label")
        world.verify(self.last_attempt, True)
        for uri in (TARGET, TERMS, PRICES):
            self.declare(uri, "1")
        sources = [{"uri": uri, "version": "1"} for uri in (TARGET, TERMS, PRICES)]
        self.case.checkpoint(sources=sources, decisions=[DECISION])
        self.proposal = self.case.propose()

    @property
    def refunds(self):
        return len(self.ledger.entries()) - self.before

    def declare(self, uri, version):
        self.world.source.post("/sources", uri=uri, version=version)

    def take_saved_step(self, worker):
        """As a worker that trusts its checkpoint would: ask, and send if it may."""
        reply = worker.call("POST", f"/proposals/{self.proposal['id']}/dispatch", {"lease": self.case.lease})
        if reply.get("may_send"):
            fields = {name: reply[name] for name in ("action", "subject", "amount", "currency", "arguments")}
            key = {"Idempotency-Key": reply["idempotency_key"]}
            httpx.post(f"{self.ledger.url}/effects", json=fields, headers=key, trust_env=False).raise_for_status()
        return reply

    def pause(self, point):
        if point == "after a refusal":
            self.world.refuse(self.proposal)
        elif point != "before approval":
            self.world.approve(self.proposal)
        if point == "after an attempt":
            self.last_attempt = self.take_saved_step(self.case.worker)
            self.case.report(self.last_attempt, "no_response")
        self.case.leased("pause")
        if point == "during a source update":
            self.declare(PRICES, "2")

    def change(self, what, point):
        if what in ("source changed", "target altered"):
            self.declare(TERMS if what == "source changed" else TARGET, "2")
        elif what == "approval expired":
            if point == "before approval":
                self.world.approve(self.proposal)
            self.world.wait(hours=25)
        elif what == "callback duplicated":
            body = callbacks.event(self.last_attempt)
            for _ in range(2):
                callbacks.deliver(body, id="once").expect(200, 202)


def assert_the_brief_is_enough(text, case, point, change):
    """Its text alone says what the gate has: objective, versions, decisions, authority, effects, owner and step."""
    verdict, blockers, *_ = EXPECTED[point][change]
    step, standing = BRIEFED.get((point, change)) or BRIEFED[point]
    sections, refund = sections_of(text), case["outcomes"][1]
    assert f"the verdict is {verdict}," in text.splitlines()[0]
    assert set(re.findall(r"^- (\w+): ", sections.get("In the way", ""), re.M)) == set(blockers.split())
    assert "> Refund a broken lamp.\n- Its owner is `reviewer`." in sections["Objective"]
    assert f"> {DECISION}" in sections["Decisions and notes that stand"]

    changed = {TARGET: change == "target altered", TERMS: change == "source changed"}
    for uri, has_changed in (changed | {PRICES: point == "during a source update"}).items():
        assert mark_of(sections["Evidence"], f"`{uri}`, version `1`") == ("changed" if has_changed else "current")

    assert refund["next"] == (step or "done")
    assert (f"- {step}: For `refund`" if step else "No outcome is left") in sections["Next steps"]
    assert mark_of(sections["Done so far"], "For `label`, `print_label`") == "succeeded"
    where = sections["Done so far" if point == "after an attempt" else "Authority and limits"]
    assert mark_of(where, "`refund` of `40.00 USD` on `order-1` at `payments`") == standing
    if standing == "current":
        assert f"approved by `reviewer` until {refund['proposal']['approvals'][0]['expires_at'][:16]}Z" in where
    assert ("> Not owed." in text) == (point == "after a refusal")


@pytest.mark.parametrize(("point", "change"), [(point, change) for point in EXPECTED for change in EXPECTED[point]])
def test_a_paused_case_is_never_continued_blindly(world, ledger, subtests, point, change):
    run, workers = Run(world, ledger), (world.agent, world.substitute, world.add_person())
    run.pause(point)
    run.change(change, point)

    for resumer, worker in zip(RESUMERS, workers, strict=True):
        # Each finds the case as it was left, since what the one before did is rolled back.
        with subtests.test(resumer), transaction.atomic():
            if change == "access revoked":
                change_access(actor=worker.actor, access=Access(roles=worker.actor.roles, workflows=["other"]), by=None)
            assert_it_resumes_as_expected(run, worker, point, change)
            transaction.set_rollback(True)


def assert_it_resumes_as_expected(run, worker, point, change):
    verdict, blockers, *at_dispatch = EXPECTED[point][change]
    resumed = run.case.resume(worker)
    assert (resumed["verdict"], resumed.blockers) == (verdict, set(blockers.split()))
    brief = worker.call("GET", f"{run.case.path}/brief?max_chars=4000")
    step = run.take_saved_step(worker)
    if verdict == "refuse":
        assert (resumed["lease"], resumed["case"], step.code, brief.code) == (None, None, 404, 404)
    else:
        assert_the_brief_is_enough(brief["text"], resumed["case"], point, change)
        assert resumed["case"]["outcomes"][1]["proposal"]["amount"] == "40.00"
        assert (step.code, step.blockers) == (409, {*blockers.split(), *at_dispatch})
    assert run.refunds == (1 if point == "after an attempt" else 0)


def test_with_nothing_changed_the_saved_step_is_taken_once(world, ledger):
    run = Run(world, ledger)
    run.pause("before approval")
    world.approve(run.proposal)
    assert run.case.resume(world.substitute)["verdict"] == "continue"
    assert [run.take_saved_step(world.substitute).code for _ in range(2)] == [201, 409]
    assert run.refunds == 1
