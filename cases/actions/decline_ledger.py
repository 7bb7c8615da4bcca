"""Declines, as the ledger keeps them, so that a restore does not let a declined effect go unasked."""

from collections.abc import Hashable
from datetime import datetime
from typing import Literal
from uuid import UUID

from cases.actions.approvals import end_approvals
from cases.actions.locking import LockedCase, lock_case
from cases.actions.refusal_ledger import REASON, person_or_placeholder
from cases.models import Proposal
from core import ledger
from core.models import Actor


class ProposalDeclined(ledger.Change):
    type: Literal["proposal.declined"] = "proposal.declined"
    proposal: UUID
    revision: UUID
    by: UUID

    @property
    def about(self) -> Hashable:
        return self.proposal

    def replay(self, now: datetime) -> str | None:
        if (proposal := Proposal.objects.filter(pk=self.proposal).first()) is None:
            return None
        with lock_case(proposal.case_id, None) as locked:
            if proposal.current.pk != self.revision:
                # The backup lacks the declined revision. If the worker proposes it again, a person decides.
                end_approvals(locked, proposal)
            elif not proposal.current.declined_at:
                mark_declined(locked, proposal, REASON, by=person_or_placeholder(self.by), at=self.at)
        return None


def mark_declined(locked: LockedCase, proposal: Proposal, reason: str, *, by: Actor, at: datetime) -> None:
    current = proposal.current
    current.declined_at, current.declined_by, current.decline_reason = at, by, locked.keep_reason(reason, current)
    current.changes_requested_at = current.repeated_at = None
    current.save(update_fields=["declined_at", "declined_by", "decline_reason", "changes_requested_at", "repeated_at"])
    end_approvals(locked, proposal)
    told = {"outcome": proposal.outcome.key, "revision": current.number}
    locked.note("proposal.declined", about=proposal.pk, record=current.decline_reason, **told)
