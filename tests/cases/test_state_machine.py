"""Any order of the real actions keeps the promises. The engine must also allow all that the model allows."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from cases.actions import checkpoints, decisions, evidence, leases, lifecycle, opening, proposals, reopening, settlement
from cases.actions.dispatch import dispatch
from cases.models import Attempt, Case
from cases.queries.standing import Standing
from cases.rules import authority
from cases.rules.inputs import NewCase, NewCheckpoint, NewProposal
from cases.rules.vocabulary import AttemptStatus, Result
from core import clock, journal
from core.errors import Blocked, StaleRevision
from core.rules.types import validate
from reconciliation.actions.resolution import resolve
from tests.cases import model
from tests.cases.model import Fields, Job, Lease, Model, Permission

JOBS = 3
jobs, picks = st.integers(0, JOBS - 1), st.integers(0, 5)
fields = st.builds(Fields, st.sampled_from(["order-1", "order-1", "order-2"]), st.sampled_from(["40.00", "25.00"]))
fates = st.sampled_from(["held", "not_sent", "rejected", "accepted", "request_lost", "response_lost", "slow"])
has_unsettled = precondition(lambda machine: machine.unsettled())


def allowed(action, **arguments):
    """What the action returns, or None if it is turned away."""
    with suppress(Blocked, StaleRevision):
        result = action(**arguments)
        return None if isinstance(result, Blocked) else result
    return None


class Engine(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.workers, self.reviewer = [world.agent.actor, world.substitute.actor], world.reviewer.actor
        self.model, self.jobs, self.undo = Model(), [], ExitStack()
        self.undo.enter_context(transaction.atomic())

    def teardown(self):
        with self.undo:
            try:
                assert list(journal.faults()) == []
            finally:
                transaction.set_rollback(True)

    def unsettled(self):
        return [permission for permission in self.model.permissions if not permission.settled]

    def pick(self, number):
        return self.unsettled()[number % len(self.unsettled())]

    def lease_for(self, job, kind):
        if kind == "stale" and job.old_leases:
            return job.old_leases[-1]
        if kind == "stolen" and job.lease:
            return replace(job.lease, holder=next(each for each in self.workers if each != job.lease.holder))
        if kind == "good" and not (job.lease and self.model.holds(job, job.lease)):
            self.resume(self.jobs.index(job), 0, takeover=True)
        return job.lease or job.old_leases[-1]

    def renew(self, job, lease):
        if self.model.holds(job, lease):
            lease.until = self.model.now + model.LEASE_SECONDS

    @initialize(wanted=st.lists(fields, min_size=JOBS, max_size=JOBS))
    def open_approved_cases(self, wanted):
        task = {"workflow": "refunds", "objective": "Refund.", "outcomes": [{"key": "refund", "description": "Pay."}]}
        for number, each in enumerate(wanted):
            self.jobs.append(Job(opening.open_case(asked=validate(NewCase, task), by=self.workers[0])[0].pk))
            self.propose(number, each, "good")
            self.approve(number, outdated=False)

    @rule(steps=st.sampled_from([1, 2, 3]), job_runs=st.booleans())
    def wait(self, steps, job_runs):
        self.undo.enter_context(clock.shifted(timedelta(seconds=steps * model.STEP)))
        self.model.wait(steps * model.STEP)
        if job_runs:
            settlement.mark_lapsed()
            leases.mark_lapsed()

    @rule(job=jobs, worker=st.integers(0, 1), takeover=st.booleans())
    def resume(self, job, worker, takeover):
        job, by = self.jobs[job], self.workers[worker]
        held = job.lease and self.model.holds(job, job.lease) and job.lease.holder != by
        resumed = leases.resume(case_id=job.id, by=by, takeover=takeover)
        assert resumed.leased == (takeover or not held)
        if resumed.leased:
            job.end_lease()
            job.lease = Lease(by, leases.token_for(resumed.case, by, clock.now()), self.model.now + model.LEASE_SECONDS)

    @rule(job=jobs, kind=st.sampled_from(["last", "stale", "stolen"]))
    def checkpoint(self, job, kind):
        job = self.jobs[job]
        lease, row = self.lease_for(job, kind), Case.objects.filter(pk=job.id)
        before, stated = row.values().get(), validate(NewCheckpoint, {"state": "working"})
        written = allowed(
            checkpoints.write_checkpoint, case_id=job.id, lease=lease.token, stated=stated, by=lease.holder
        )
        assert bool(written) == self.model.holds(job, lease)
        assert written or row.values().get() == before
        self.renew(job, lease)

    @rule(job=jobs, wanted=fields, kind=st.sampled_from(["good", "stale"]))
    def propose(self, job, wanted, kind):
        job = self.jobs[job]
        lease = self.lease_for(job, kind)
        effect = {"outcome": "refund", "action": "refund", "destination": "payments", "currency": "USD"}
        asked = validate(NewProposal, effect | vars(wanted))
        made = allowed(proposals.propose, case_id=job.id, lease=lease.token, asked=asked, by=lease.holder)
        assert bool(made) == (self.model.holds(job, lease) and (wanted == job.fields or self.awaits_attempt(job)))
        if made:
            self.renew(job, lease)
            job.proposal, job.revision, job.fields = made[0].pk, job.revision + (wanted != job.fields), wanted

    def awaits_attempt(self, job):
        return all(permission.job is not job for permission in self.model.not_ruled_out())

    @rule(job=jobs, outdated=st.sampled_from([False, False, True]))
    def approve(self, job, outdated):
        job, until = self.jobs[job], clock.now() + timedelta(seconds=model.APPROVAL_SECONDS)
        seen = job.revision - outdated
        given = allowed(decisions.approve, proposal_id=job.proposal, revision=seen, expires_at=until, by=self.reviewer)
        assert bool(given) == (not outdated and self.awaits_attempt(job))
        if given:
            job.approved, job.approved_until = (seen, job.fields), self.model.now + model.APPROVAL_SECONDS

    @rule(job=jobs, by_cancelling=st.booleans())
    def withdraw_authority(self, job, by_cancelling):
        job = self.jobs[job]
        if by_cancelling:
            lifecycle.cancel(case_id=job.id, reason="Not wanted.", by=self.reviewer)
            reopening.reopen(case_id=job.id, reason="Wanted after all.", by=self.reviewer)
            job.end_lease()
        else:
            allowed(decisions.revoke, proposal_id=job.proposal, reason="A mistake.", by=self.reviewer)
        job.approved = None

    @rule(job=jobs, kind=st.sampled_from(["good", "last", "stale", "stolen"]), fate=fates)
    def dispatch(self, job, kind, fate):
        job = self.jobs[job]
        lease = self.lease_for(job, kind)
        objections = self.model.objections(job, lease)
        attempt = allowed(dispatch, proposal_id=job.proposal, lease=lease.token, by=lease.holder)
        self.renew(job, lease)
        if not attempt:
            assert objections, "turned away for no reason"
            return
        assert not objections, f"permitted although {' and '.join(objections)}"
        assert f"{attempt.amount:.2f}" == job.fields.amount
        self.model.permissions.append(Permission(attempt.pk, job, job.fields, lease.holder, self.model.now))
        self.send(-1, fate)

    @rule(fate=fates)
    def dispatch_everything(self, fate):
        for job in range(JOBS):
            self.dispatch(job, "good", fate)

    @rule(steps=st.sampled_from([3, 2, 1]), fate=fates)
    def come_back_later(self, steps, fate):
        self.wait(steps, job_runs=False)
        self.dispatch_everything(fate)

    @has_unsettled
    @rule(number=picks, fate=fates)
    def send(self, number, fate):
        permission = self.pick(number)
        if fate == "held" or not self.model.may_start(permission):
            return
        permission.used = True
        permission.happened, permission.on_its_way = fate in ("accepted", "response_lost"), fate == "slow"
        result = Result(fate if fate in ("accepted", "rejected", "not_sent") else "no_response")
        evidence.report(attempt_id=permission.id, result=result, by=permission.sender)
        if fate in ("rejected", "not_sent"):
            permission.settled = "failed"

    @has_unsettled
    @rule(number=picks, by_person=st.booleans())
    def look(self, number, by_person):
        permission = self.pick(number)
        found, by = permission.happened, self.reviewer if by_person else self.workers[1]
        observed = vars(permission.fields) if found else None
        evidence.verify(attempt_id=permission.id, found=found, evidence="The ledger.", observed=observed, by=by)
        if found:
            permission.settled = "succeeded"
        elif by_person and self.model.is_quiet(permission):
            permission.settled = "failed"

    @has_unsettled
    @rule(number=picks, give_up=st.booleans())
    def resolve(self, number, give_up):
        permission = self.pick(number)
        status = "abandoned" if give_up else "succeeded" if permission.happened else "failed"
        if allowed(resolve, attempt_id=permission.id, status=AttemptStatus(status), reason="Seen.", by=self.reviewer):
            assert status != "failed" or self.model.is_quiet(permission)
            assert status != "abandoned" or not self.model.may_start(permission)
            permission.settled = status

    @invariant()
    def nothing_is_settled_without_evidence(self):
        settled = Attempt.objects.filter(status__in=["succeeded", "failed", "abandoned"])
        expected = {each.id: each.settled for each in self.model.permissions if each.settled}
        assert dict(settled.values_list("pk", "status")) == expected

    @invariant()
    def every_success_has_a_verification(self):
        verified = Attempt.objects.filter(verifications__sighting="found", verifications__discounted="")
        assert not Attempt.objects.filter(status="succeeded").exclude(pk__in=verified).exists()

    @invariant()
    def nothing_happens_twice(self):
        made = [each for each in self.model.permissions if each.happened or each.on_its_way]
        assert len(made) == len({each.job.id for each in made}) == len({each.fields for each in made})


@pytest.fixture
def explore(world):
    world.destination(send_seconds=model.SEND_SECONDS, settle_seconds=model.SETTLE_SECONDS)
    world.policy(actions={"refund": {"retries": 100}})
    # Made now, because each example is rolled back.
    assert world.agent and world.substitute and world.reviewer
    quickly = settings(
        stateful_step_count=25,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    def run(examples=200):
        """It stops at the first failure, so a test that expects one can afford to be patient."""
        run_state_machine_as_test(seed(1)(lambda: Engine(world)), settings=settings(quickly, max_examples=examples))

    return run


@pytest.fixture
def no_slot_check(monkeypatch):
    facts = Standing.proposal_facts
    monkeypatch.setattr(Standing, "proposal_facts", lambda *given: replace(facts(*given), slot_held=None))


def test_the_promises_hold_in_any_order(explore):
    explore(examples=12)


def test_without_the_slot_check_the_database_refuses_the_second_permission(explore, no_slot_check):
    with pytest.raises(IntegrityError, match="one_unsettled_write_per_slot"):
        explore()


def test_without_the_slot_check_or_its_constraint_the_machine_fails(explore, no_slot_check):
    with connection.cursor() as cursor:
        cursor.execute("DROP INDEX one_unsettled_write_per_slot")

    with pytest.raises(AssertionError, match=r"permitted although .*the slot is taken"):
        explore()


def test_without_the_expiry_check_the_machine_fails(explore, monkeypatch):
    valid, long_ago = authority.valid_approvals, datetime.min.replace(tzinfo=UTC)
    monkeypatch.setattr(authority, "valid_approvals", lambda proposal, now: valid(proposal, long_ago))

    with pytest.raises(AssertionError, match="permitted although the approval has expired"):
        explore()
