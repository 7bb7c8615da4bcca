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

from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.inbox.effects import UnknownEffects
from casekeep.dashboard.inbox.todos import BlockedCases, StoppedBySettings
from cases.actions import (
    checkpoints,
    decisions,
    evidence,
    freezes,
    leases,
    lifecycle,
    opening,
    proposals,
    reopening,
    settlement,
    todos,
    waits,
    workflows,
)
from cases.actions.dispatch import dispatch
from cases.models import Attempt, Case
from cases.queries import affected
from cases.queries.case_state import CaseState
from cases.rules import authority
from cases.rules.inputs import NewCase, NewCheckpoint, NewProposal
from cases.rules.policy import Policy
from cases.rules.vocabulary import AttemptStatus, Result
from core import journal
from core.actions.actors import set_active
from core.db import clock
from core.errors import Blocked, StaleRevision
from core.rules.types import validate
from reconciliation.actions.resolution import resolve
from tests.cases import model
from tests.cases.model import Approval, Fields, Job, Lease, Model, Permission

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
    def __init__(self, world, *, with_inboxes):
        super().__init__()
        self.workers, self.reviewer = [world.agent.actor, world.substitute.actor], world.reviewer.actor
        self.reviewers, self.admin = [self.reviewer, world.colleague.actor], world.admin.actor
        self.with_inboxes, self.freeze = with_inboxes, None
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
            self.approve(number, outdated=False, reviewer=0)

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
            stricter = self.model.approvals_needed > job.proposed_under and self.awaits_attempt(job)
            if wanted != job.fields or stricter:
                job.revision, job.proposed_under = job.revision + 1, self.model.approvals_needed
            job.proposal, job.fields = made[0].pk, wanted

    def awaits_attempt(self, job):
        return all(permission.job is not job for permission in self.model.not_ruled_out())

    @rule(job=jobs, outdated=st.sampled_from([False, False, True]), reviewer=st.integers(0, 1))
    def approve(self, job, outdated, reviewer):
        by = self.reviewer if self.reviewers[reviewer].name in self.model.deactivated else self.reviewers[reviewer]
        job, until = self.jobs[job], clock.now() + timedelta(seconds=model.APPROVAL_SECONDS)
        seen = job.revision - outdated
        given = allowed(decisions.approve, proposal_id=job.proposal, revision=seen, expires_at=until, by=by)
        assert bool(given) == (not outdated and self.awaits_attempt(job))
        if given:
            until = self.model.now + model.APPROVAL_SECONDS
            job.approvals[by.name] = Approval((seen, job.fields), until, self.model.approvals_needed)

    @rule(approvals=st.sampled_from([1, 1, 2]))
    def change_policy(self, approvals):
        policy = validate(Policy, {"actions": {"refund": {"retries": 100, "approvals": approvals}}})
        workflows.set_policy(name="refunds", policy=policy, by=self.admin)
        self.model.approvals_needed = approvals

    @rule()
    def deactivate_or_restore_a_reviewer(self):
        colleague = self.reviewers[1]
        set_active(actor=colleague, active=colleague.name in self.model.deactivated, by=self.admin)
        self.model.deactivated ^= {colleague.name}

    @rule(frozen=st.sampled_from([False, False, True]))
    def freeze_or_lift(self, frozen):
        if frozen and not self.model.frozen:
            self.freeze = freezes.freeze(reason="An incident.", destination="payments", by=self.admin)
        elif self.model.frozen and not frozen:
            freezes.lift_freeze(freeze_id=self.freeze.pk, reason="It is over.", by=self.admin)
        self.model.frozen = frozen

    @precondition(lambda machine: machine.with_inboxes)
    @rule(job=jobs, outcome=st.sampled_from([None, "refund"]))
    def start_or_end_a_wait(self, job, outcome):
        job = self.jobs[job]
        if job.wait:
            waits.end_wait(wait_id=job.wait, by=self.reviewer)
            job.wait = None
            return
        lease, until = self.lease_for(job, "good"), clock.now() + timedelta(seconds=model.WAIT_SECONDS)
        asked = {"description": "The bank.", "until": until, "outcome": outcome}
        job.wait = waits.start_wait(case_id=job.id, lease=lease.token, by=lease.holder, **asked)[0].pk
        job.wait_until = self.model.now + model.WAIT_SECONDS
        self.renew(job, lease)

    @rule(job=jobs, by_cancelling=st.booleans())
    def withdraw_authority(self, job, by_cancelling):
        job = self.jobs[job]
        if by_cancelling:
            lifecycle.cancel(case_id=job.id, reason="Not wanted.", by=self.reviewer)
            reopening.reopen(case_id=job.id, reason="Wanted after all.", by=self.reviewer)
            job.end_lease()
            job.wait = None
        else:
            allowed(decisions.revoke, proposal_id=job.proposal, reason="A mistake.", by=self.reviewer)
        job.approvals = {}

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
        permission.reported = result.value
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

    @precondition(lambda machine: machine.with_inboxes)
    @invariant()
    def whatever_needs_a_person_is_in_the_inbox_of_one_who_can_act(self):
        todos.catch_up()
        able = [each for each in self.reviewers if each.name not in self.model.deactivated]
        to_approve = {each.name: cases_in(Approvals(), each) for each in able}
        for_admin, to_reconcile = cases_in(StoppedBySettings(), self.admin), cases_in(UnknownEffects(), self.reviewer)
        assert to_reconcile == {each.job.id for each in self.model.permissions if self.model.is_unknown(each)}
        overdue = {job.id for job in self.jobs if job.wait and job.wait_until <= self.model.now}
        assert cases_in(BlockedCases(), self.reviewer) == overdue, "an overdue wait is in no inbox"
        for job in self.jobs:
            unsent, approvers = self.awaits_attempt(job), self.model.approvers(job)
            short = unsent and len(approvers) < self.model.approvals_needed
            repeats = unsent and self.model.is_repeat(job)
            asked = {name for name, found in to_approve.items() if job.id in found}
            expected = set(to_approve) - approvers if short else set(to_approve) if repeats else set()
            assert asked == expected, "the wrong reviewers are asked"
            too_few = short and len(able) < self.model.approvals_needed
            assert (job.id in for_admin) == (too_few or (unsent and self.model.frozen)), "the administrator is not told"


def cases_in(section, person):
    return set(section.for_person(person, clock.now()).values_list("case", flat=True))


@pytest.fixture
def explore(world):
    world.destination(send_seconds=model.SEND_SECONDS, settle_seconds=model.SETTLE_SECONDS)
    world.policy(actions={"refund": {"retries": 100}})
    # Made now, because each example is rolled back.
    world.colleague = world.add_person("colleague")
    assert world.agent and world.substitute and world.reviewer
    quickly = settings(
        stateful_step_count=25,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    def run(examples=200, *, with_inboxes=False):
        """It stops at the first failure, so a test that expects one can afford to be patient."""
        machine = seed(1)(lambda: Engine(world, with_inboxes=with_inboxes))
        run_state_machine_as_test(machine, settings=settings(quickly, max_examples=examples))

    return run


@pytest.fixture
def no_slot_check(monkeypatch):
    facts = CaseState.proposal_facts
    monkeypatch.setattr(CaseState, "proposal_facts", lambda *given: replace(facts(*given), slot_held=None))


def test_the_promises_hold_in_any_order(explore):
    explore(examples=10, with_inboxes=True)


def test_if_the_inbox_misses_what_administrators_change_the_machine_fails(explore, monkeypatch):
    monkeypatch.setattr(affected, "_by_administration", lambda events: [])

    with pytest.raises(AssertionError, match=r"the wrong reviewers are asked|the administrator is not told"):
        explore(with_inboxes=True)


def test_if_the_inbox_misses_that_a_wait_falls_due_the_machine_fails(world, explore, monkeypatch):
    deadlines = todos._deadlines

    def without_waits(state, sends):
        return set(deadlines(state, sends)) - {wait.until for wait in state.facts.waits}

    monkeypatch.setattr(todos, "_deadlines", without_waits)

    # Few random histories leave a case untouched for the whole of a wait, so these steps are chosen.
    machine = Engine(world, with_inboxes=True)
    with machine.undo:
        machine.open_approved_cases([Fields("order-1", "40.00")])
        machine.start_or_end_a_wait(0, None)
        machine.whatever_needs_a_person_is_in_the_inbox_of_one_who_can_act()
        machine.wait(2, job_runs=False)
        with pytest.raises(AssertionError, match="an overdue wait is in no inbox"):
            machine.whatever_needs_a_person_is_in_the_inbox_of_one_who_can_act()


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
