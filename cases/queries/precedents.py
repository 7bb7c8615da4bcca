"""Earlier writes, refusals and declines for a proposal's subject and its people, in cases that the reader may open."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from django.db.models import Q, QuerySet

from cases.models import Attempt, Case, Refusal, Revision
from cases.queries import cases
from cases.queries.attempts import name_of
from cases.queries.hashes import Hashes
from cases.queries.proposals import view_refusal
from cases.queries.schemas import DeclineView, ProposalView, RefusalView
from cases.rules.effects import Effect
from cases.rules.vocabulary import AttemptStatus, Kind
from core.db import prepared
from retention.models import Subject
from retention.queries.access import Reader
from retention.queries.subjects import family_rows

MAX_ROWS, MAX_ACTIONS = 20, 1000

# One step along the index for each name, however many revisions have it.
_ACTIONS = """
WITH RECURSIVE names(action) AS (
    SELECT min(action) FROM cases_revision
    UNION ALL
    SELECT (SELECT min(action) FROM cases_revision WHERE action > names.action) FROM names WHERE action IS NOT NULL
)
SELECT action FROM names WHERE action IS NOT NULL LIMIT %s
"""


@dataclass(frozen=True)
class Precedent:
    """A write that happened or may have or, with `refusal` or `decline`, a person's no."""

    id: UUID
    action: str
    subject: str | None
    amount: Decimal | None
    currency: str
    at: datetime
    case: Case
    status: AttemptStatus | None = None
    by_hand: bool = False
    refusal: RefusalView | None = None
    decline: DeclineView | None = None


@dataclass(frozen=True)
class Precedents:
    """The latest first."""

    rows: list[Precedent]
    has_more: bool

    @property
    def totals(self) -> list[tuple[str, Decimal]]:
        """By currency, what the writes among the rows come to."""
        totals: dict[str, Decimal] = {}
        for row in self.rows:
            if row.status and row.amount:
                totals[row.currency] = totals.get(row.currency, Decimal()) + row.amount
        return sorted(totals.items())


def precedents_of(case: Case, proposal: ProposalView, reader: Reader) -> tuple[Precedents, Precedents]:
    """Those for the proposal's subject, under any action, and the others that concern the same people."""
    visible, keys, people = cases.visible_to(reader.by), _subject_keys(proposal), _people(case)
    theirs = visible.filter(folder__subjects__overlap=people)
    writes = Attempt.objects.filter(kind=Kind.WRITE, case__environment=case.environment)
    writes = writes.exclude(status=AttemptStatus.FAILED).exclude(revision__proposal=proposal.id)
    declines = Revision.objects.exclude(declined_at=None).exclude(proposal=proposal.id, number=proposal.revision)
    # An earlier revision of this proposal may have had another subject.
    own = Refusal.objects.filter(case=case, revision__proposal=proposal.id).values_list("pk", flat=True)
    write, refusal, decline = (
        Q(revision__refusal_key__in=keys),
        Q(key__in=keys) | Q(pk__in=list(own)),
        Q(refusal_key__in=keys),
    )
    for_subject = _read(
        writes.filter(write, case__in=visible),
        Refusal.objects.filter(refusal, case__in=visible),
        declines.filter(decline, proposal__case__in=visible),
        reader,
    )
    if not people:
        return for_subject, Precedents([], has_more=False)
    return for_subject, _read(
        writes.filter(~write, case__in=theirs),
        Refusal.objects.filter(~refusal, case__in=theirs),
        declines.filter(~decline, proposal__case__in=theirs),
        reader,
    )


def _subject_keys(proposal: ProposalView) -> list[str]:
    """A subject is stored only in a hash with its action, so it is looked for under every action that is known."""
    if (subject := proposal.subject) is None:
        return []
    actions = {proposal.action, *(action for (action,) in prepared.rows(_ACTIONS, [MAX_ACTIONS]))}
    effects = (Effect(destination="", environment="", action=action, subject=subject) for action in actions)
    return [key for effect in effects for key in Hashes(effect).refusals]


def _people(case: Case) -> list[int]:
    """Leaves out who was erased or restricted, so that a person who comes back is not tied to their erased past."""
    usable = Subject.objects.filter(restricted_at=None).values_list("pk", flat=True)
    families = family_rows(usable.filter(pk__in=case.folder.subjects))
    return list(usable.filter(pk__in=[row for family in families.values() for row in family]))


def _read(
    writes: QuerySet[Attempt], refusals: QuerySet[Refusal], declines: QuerySet[Revision], reader: Reader
) -> Precedents:
    sent = list(writes.select_related("revision", "case").order_by("-dispatched_at")[: MAX_ROWS + 1])
    refused = list(refusals.select_related("revision", "case", "by").order_by("-at")[: MAX_ROWS + 1])
    declined = list(declines.select_related("proposal__case", "declined_by").order_by("-declined_at")[: MAX_ROWS + 1])
    has_more = max(len(sent), len(refused), len(declined)) > MAX_ROWS
    sent, refused, declined = sent[:MAX_ROWS], refused[:MAX_ROWS], declined[:MAX_ROWS]
    records = reader.read_many(
        [
            *(each.revision.record_id for each in sent),
            *(id for each in refused for id in (each.revision.record_id, each.reason_id)),
            *(id for each in declined for id in (each.record_id, each.decline_reason_id)),
        ]
    )

    def of(revision: Revision, id: UUID, case: Case, at: datetime) -> Precedent:
        subject = records.text(revision.record_id, "subject")
        return Precedent(id, revision.action, subject, revision.amount, revision.currency, at, case)

    rows = []
    for attempt in sent:
        if (status := attempt.status_at(reader.now)) != AttemptStatus.FAILED:
            row = of(attempt.revision, attempt.pk, attempt.case, attempt.dispatched_at)
            rows.append(
                replace(row, amount=attempt.amount, currency=attempt.currency, status=status, by_hand=attempt.manual)
            )
    for refusal in refused:
        row = of(refusal.revision, refusal.pk, refusal.case, refusal.at)
        rows.append(replace(row, refusal=view_refusal(refusal, records, reader.now)))
    for revision in declined:
        assert revision.declined_at is not None
        reason, by = records.text(revision.decline_reason_id, "reason"), name_of(revision.declined_by)
        row = of(revision, revision.pk, revision.proposal.case, revision.declined_at)
        rows.append(replace(row, decline=DeclineView(reason=reason, by=by, at=row.at)))
    return Precedents(sorted(rows, key=lambda row: row.at, reverse=True), has_more)
