"""Where a case stands: everything that the gate needs, in a fixed number of queries."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Approval, Case, Conflict, Proposal
from cases.queries.freezes import freezes_in_force
from cases.queries.lines import IDENTITY, Line, effect_of, lines_of
from cases.queries.sources import Sources, fields_of, sources_of
from cases.rules import gate
from cases.rules.facts import ApprovalFacts, AskerFacts, CaseFacts, OutcomeFacts, ProposalFacts
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Kind, OutcomeStatus
from core import keys, prepared
from core.models import Actor
from core.rules.roles import Role
from retention.models import Record
from retention.queries.access import barred_from
from retention.queries.changes import Seal, changes_since, seal_on
from retention.rules.vocabulary import Status


def can_review(person: Actor | None, case: Case) -> bool:
    return person is not None and person.has(Role.REVIEWER) and not barred_from(case.folder, person)


class Standing:
    def __init__(self, case: Case, now: datetime, seal: Seal | None = None) -> None:
        """`seal` is that on the case's subjects, if the caller has it."""
        self.case, self.now, self.lines = case, now, lines_of(case, now)
        self._seal = seal

    def line_of(self, proposal_id: UUID) -> tuple[Line, Proposal]:
        return next((x, x.proposal) for x in self.lines.values() if x.proposal and x.proposal.pk == proposal_id)

    def line_named(self, key: str) -> Line | None:
        return next((line for line in self.lines.values() if line.outcome.key == key), None)

    def ruling(self, asker: AskerFacts = gate.ANYONE) -> gate.Ruling:
        return gate.rule_on(self.facts, now=self.now, asker=asker)

    @cached_property
    def sources(self) -> Sources:
        return sources_of(self.case)

    @cached_property
    def spent(self) -> dict[str, Decimal]:
        """By currency. It is summed from the attempts each time, so a release or a dispute cannot count twice."""
        totals: dict[str, Decimal] = defaultdict(Decimal)
        for line in self.lines.values():
            for attempt in line.attempts:
                if attempt.amount and attempt.kind == Kind.WRITE and attempt.status != AttemptStatus.FAILED:
                    totals[attempt.currency] += attempt.amount
        return dict(totals)

    @cached_property
    def facts(self) -> CaseFacts:
        case = self.case
        since = case.checkpointed_at or case.opened_at
        return CaseFacts(
            status=CaseStatus(case.status),
            owner=case.owner.name if case.owner and can_review(case.owner, case) else None,
            deadline=case.deadline,
            budget=case.budget,
            currency=case.currency,
            spent=self.spent.get(case.currency, Decimal(0)),
            allowed_tools=None if case.allowed_tools is None else tuple(case.allowed_tools),
            prohibited_actions=tuple(case.prohibited_actions),
            open_conflicts=len(_open_conflicts(case.pk)),
            sources=tuple(citation.facts for citation in self.sources.citations),
            target_moved=self.sources.target_moved_since(since),
            confirmed_at=self.sources.confirmed_at,
            frozen=frozenset(freezes_in_force()),
            record_changes=changes_since(case.folder, since),
            sealed=(self._seal or seal_on(case.folder.subjects)).restricted,
            outcomes=tuple(map(self.outcome_facts, self.lines.values())),
        )

    def outcome_facts(self, line: Line) -> OutcomeFacts:
        return OutcomeFacts(
            key=line.outcome.key,
            status=OutcomeStatus(line.outcome.status),
            after=tuple(line.outcome.after),
            proposal=self.proposal_facts(line, line.proposal) if line.proposal else None,
            attempts=tuple(attempt.status_at(self.now) for attempt in line.attempts),
            last_attempt_allowed=line.outcome.last_attempt_allowed,
        )

    def proposal_facts(self, line: Line, proposal: Proposal) -> ProposalFacts:
        revision = proposal.current
        rule = self.case.workflow.policy.rule_for(revision.action)
        statuses = [(other, other.status_at(self.now)) for other in line.neighbours if rule.kind == Kind.WRITE]
        identities = keys.pseudonyms(IDENTITY, *effect_of(self.case, revision).identity) if statuses else []
        return ProposalFacts(
            action=revision.action,
            destination=revision.destination_id,
            destination_enabled=revision.destination.enabled,
            amount=revision.amount,
            currency=revision.currency,
            rule_then=revision.rule,
            rule=rule,
            needs_person=proposal.needs_person,
            changes_requested=revision.changes_requested_at is not None,
            revoked=revision.revoked_at is not None,
            approvals=tuple(map(self._approval_facts, line.approvals)),
            refused_by=line.refusals[0].by.name if line.refusals else None,
            target_changed=self.sources.target_differs(
                generation=revision.target_generation, version=fields_of(revision.record).get("target_version")
            ),
            record_change=self._change_to(revision.record),
            failures=sum(attempt.revision_id == revision.pk for attempt in line.attempts),
            slot_held=next((status for _, status in statuses if status in UNSETTLED), None),
            repeats=any(status not in UNSETTLED and other.identity in identities for other, status in statuses),
        )

    def _approval_facts(self, approval: Approval) -> ApprovalFacts:
        return ApprovalFacts(
            by=approval.by.name,
            groups=tuple(approval.by.groups),
            expires_at=approval.expires_at,
            ended=approval.ended_at is not None,
            approver_lost_access=not can_review(approval.by, self.case),
            allow_repeat=approval.allow_repeat,
            rule=approval.rule,
        )

    def _change_to(self, record: Record) -> str | None:
        if record.body is None or record.restricted_at or (record.expires_at and record.expires_at <= self.now):
            return "erased"
        if seal_on(sorted(set(record.subjects) - set(self.case.folder.subjects))).restricted:
            return "erased"
        return None if record.status == Status.CURRENT else record.status


@prepared.Query
def _open_conflicts(case_id: UUID) -> QuerySet[Conflict, UUID]:
    return Conflict.objects.filter(case=case_id, decided_at=None).values_list("pk", flat=True)
