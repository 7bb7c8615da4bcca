"""Refusals, as the ledger keeps them: a person's "no" outlives a restore too."""

from collections.abc import Hashable
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import AwareDatetime

from cases.actions.locking import LockedCase, lock_case
from cases.actions.opening import create_case
from cases.actions.proposals import add_revision
from cases.models import Destination, Proposal, Refusal, Revision
from cases.queries.outcome_history import OutcomeHistory
from cases.rules.effects import Effect
from cases.rules.inputs import NewCase
from cases.rules.vocabulary import CaseStatus
from core import ledger
from core.models import Actor
from core.rules.types import validate
from retention.actions.folders import set_closed

LOST = "Lost in a restore"
REASON = "Repeated from the ledger after a restore. The ledger does not keep the reason."
OBJECTIVE = "Stands in for a proposal that a restore lost, so that its refusal still holds."


class RefusalChanged(ledger.Change):
    type: Literal["refusal.changed"] = "refusal.changed"
    refusal: UUID
    proposal: UUID
    workflow: str
    environment: str
    action: str
    destination: str
    key: str
    by: UUID
    made_at: AwareDatetime
    expires_at: AwareDatetime | None
    follows_case: bool
    lifted_by: UUID | None

    @property
    def about(self) -> Hashable:
        return self.refusal

    def replay(self, now: datetime) -> str | None:
        known = Refusal.objects.filter(pk=self.refusal).first()
        if self.lifted_by and known and not known.lifted_at:
            by = person_or_placeholder(self.lifted_by)
            with lock_case(known.case_id, None) as locked:
                mark_lifted(locked, known, REASON, by=by, at=self.at)
        if self.lifted_by or known or (self.expires_at and self.expires_at <= now):
            return None
        if proposal := Proposal.objects.filter(pk=self.proposal).first():
            with lock_case(proposal.case_id, None) as locked:
                self._refuse(locked, proposal, follows_case=self.follows_case)
            return None
        number = self._create_placeholder_case()
        return f"A refused {self.action} is newer than the backup. Its refusal holds, in case {number}."

    def _refuse(self, locked: LockedCase, proposal: Proposal, *, follows_case: bool) -> None:
        refusal = Refusal.objects.create(
            id=self.refusal,
            case=locked.case,
            revision=proposal.current,
            key=self.key,
            reason=locked.keep_reason(REASON),
            by=person_or_placeholder(self.by),
            at=self.made_at,
            expires_at=self.expires_at,
            follows_case=follows_case,
        )
        Proposal.objects.filter(pk=proposal.pk).update(needs_person=True)
        told = {"outcome": proposal.outcome.key, "revision": proposal.current.number, "refusal": str(refusal.pk)}
        locked.note("proposal.refused", about=proposal.pk, record=refusal.reason, **told)

    def _create_placeholder_case(self) -> int:
        """Create a cancelled case to hold the refusal, where a reviewer can see and lift it. Returns its number."""
        asked = {"workflow": self.workflow, "environment": self.environment, "objective": OBJECTIVE}
        case = create_case(validate(NewCase, asked | {"outcomes": [{"key": "refused", "description": LOST}]}), by=None)
        destination = Destination.objects.get_or_create(name=self.destination)[0]
        effect = Effect(destination=destination.name, environment=self.environment, action=self.action, subject=LOST)
        with lock_case(case.pk, None) as locked:
            revision = Revision(at=locked.now, destination=destination)
            proposal = add_revision(locked, OutcomeHistory(case.outcomes.get(), None), revision, effect, {}, [])
            # Nothing will close the case that it was made in, so it lasts until it is lifted or its own time is up.
            self._refuse(locked, proposal, follows_case=False)
            ending = locked.store.keep_evidence("ending", {"reason": OBJECTIVE})
            locked.revise(status=CaseStatus.CANCELLED, ended_at=locked.now, ending=ending)
            set_closed(locked.case.folder, locked.now, now=locked.now)
            locked.note("case.cancelled", record=ending)
        return case.number


def mark_lifted(locked: LockedCase, refusal: Refusal, reason: str, *, by: Actor, at: datetime) -> None:
    refusal.lifted_at, refusal.lifted_by = at, by
    refusal.save(update_fields=["lifted_at", "lifted_by"])
    key = refusal.revision.proposal.outcome.key
    locked.note("refusal.lifted", about=refusal.pk, record=locked.keep_reason(reason, refusal.revision), outcome=key)


def refusal_changed(locked: LockedCase, refusal: Refusal) -> None:
    """Append a refusal to the ledger, after it was made or lifted."""
    revision = refusal.revision
    RefusalChanged(
        at=locked.now,
        refusal=refusal.pk,
        proposal=revision.proposal_id,
        workflow=locked.case.workflow_id,
        environment=locked.case.environment,
        action=revision.action,
        destination=revision.destination_id,
        key=refusal.key,
        by=refusal.by_id,
        made_at=refusal.at,
        expires_at=refusal.expires_at,
        follows_case=refusal.follows_case,
        lifted_by=refusal.lifted_by_id,
    ).append()


def person_or_placeholder(id: UUID) -> Actor:
    """Someone who was added after the backup gets a placeholder, who can do nothing."""
    placeholder = Actor(id=id, name=f"Someone lost in a restore ({id.hex})", is_active=False)
    placeholder.set_unusable_password()
    Actor.objects.bulk_create([placeholder], ignore_conflicts=True)
    return Actor.objects.get(pk=id)
