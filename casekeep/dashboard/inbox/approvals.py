"""Proposals that wait for a decision."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item
from casekeep.dashboard.inbox.todos import TodoSection
from cases.models import Proposal, Revision, Todo, Workflow
from cases.rules.blockers import Code
from cases.rules.vocabulary import TodoKind
from core.db import prepared
from core.models import Actor
from core.web.display.values import label
from retention.queries.access import Reader, Readings

_STATUSES: dict[str, tuple[str, str]] = {
    Code.APPROVAL_PENDING: ("Pending", "warn"),
    Code.APPROVAL_EXPIRED: ("Approval expired", "warn"),
    Code.APPROVAL_REVOKED: ("Approval revoked", "warn"),
    Code.POLICY_CHANGED: ("Policy is stricter now", "warn"),
    Code.EFFECT_DONE: ("Repeats an earlier effect", "warn"),
    Code.REFUSED: ("Blocked by a refusal", "bad"),
}


class Approvals(TodoSection):
    key, title, case_badge, tone = "approvals", "Approvals", "Needs approval", "warn"
    kind = "approval"
    id_field, version_fields = "revision__proposal_id", ("revision_id", "approved_by")
    description = "Nothing is sent until someone decides."
    todo_kind = TodoKind.APPROVAL

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Todo]:
        own_revisions = Revision.objects.filter(Revision.written_by(person), proposal=OuterRef("revision__proposal"))
        rows = super().for_person(person, now).filter(~Exists(own_revisions))
        return rows.exclude(approved_by__contains=[person.name]).select_related("revision__destination")

    def decidable(self, reader: Reader) -> QuerySet[Todo]:
        """Those that this person can read, and that their approval would bring nearer to being approved."""
        first_of_two = Q(approved_by=[], revision__rule_document__approvals__gte=2)
        readable = Subquery(reader.readable().filter(pk=OuterRef("revision__record")).values("pk"))
        rows = super().decidable(reader).filter(Q(group__in=["", *reader.by.groups]) | first_of_two)
        return rows.alias(readable=readable).filter(readable__isnull=False)

    def near_items(self, ids: list[UUID]) -> Q:
        return Q(case__id__any=ArraySubquery(Proposal.objects.filter(pk__any=ids).values("case")))

    def prefetch(self, rows: list[Todo]) -> None:
        workflows = {each.name: each for each in _workflows(list({row.case.workflow_id for row in rows}))}
        for row in rows:
            row.case.workflow = workflows[row.case.workflow_id]

    def records(self, row: Todo) -> list[UUID]:
        return [_revision(row).record_id]

    def item(self, row: Todo, readings: Readings, now: datetime) -> Item:
        revision = _revision(row)
        status, tone = _STATUSES[row.code]
        if revision.changes_requested_at and row.code == Code.APPROVAL_PENDING:
            status, tone = "Proposed again, unchanged", "warn"
        return Item(
            id=revision.proposal_id,
            case=row.case,
            what=label(revision.action),
            about=readings.text(revision.record_id, "subject"),
            amount=revision.amount,
            currency=revision.currency,
            status=status,
            tone=tone,
            notes=list(_notes(row)),
            effect={
                "destination": revision.destination_id,
                "arguments": readings.fields(revision.record_id).get("arguments"),
            },
            since=row.since,
            button="Review",
            url=link("review-proposal", revision.proposal_id),
        )


@prepared.Query
def _workflows(names: list[str]) -> QuerySet[Workflow]:
    return Workflow.objects.filter(name__any=names)


def _revision(todo: Todo) -> Revision:
    assert todo.revision is not None
    return todo.revision


def _notes(todo: Todo) -> Iterator[str]:
    if _revision(todo).destination.send_on_approval:
        yield "Approving sends it"
    if todo.group:
        yield f"Needs the {todo.group} group"
    if todo.approved_by:
        yield f"Approved by {', '.join(todo.approved_by)}"
    elif todo.code != Code.EFFECT_DONE and _needs_two(_revision(todo), todo.case.workflow):
        yield "Needs two approvals"


def _needs_two(revision: Revision, workflow: Workflow) -> bool:
    """Judging tiers takes the proposal's content, so this says nothing of one that was judged under other tiers."""
    rule = workflow.policy.rule_for(revision.action)
    if rule.tiers:
        return revision.policy_version == workflow.version and revision.rule.approvals > 1
    return rule.approvals > 1
