"""What the gate is told: saved state and current facts, with no content."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from cases.rules.policy import ActionRule
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, OutcomeStatus


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceFacts:
    is_target: bool
    # False too when nobody has said which version is current.
    changed: bool
    # When it was read, or last confirmed to be current if that is later.
    fresh_at: datetime
    max_age: timedelta | None

    def stale(self, now: datetime) -> bool:
        return self.max_age is not None and now - self.fresh_at > self.max_age


@dataclass(frozen=True, slots=True, kw_only=True)
class ApprovalFacts:
    by: str
    groups: tuple[str, ...] = ()
    expires_at: datetime
    ended: bool = False
    approver_lost_access: bool = False
    allow_repeat: bool = False
    rule: ActionRule


@dataclass(frozen=True, slots=True, kw_only=True)
class ProposalFacts:
    """A proposal's current revision."""

    action: str
    destination: str
    destination_enabled: bool = True
    amount: Decimal | None = None
    currency: str = ""
    rule_then: ActionRule
    rule: ActionRule
    needs_person: bool = False
    changes_requested: bool = False
    revoked: bool = False
    approvals: tuple[ApprovalFacts, ...] = ()
    refused_by: str | None = None
    target_changed: bool = False
    # What has become of the record that holds its fields: `erased`, or a status other than current.
    record_change: str | None = None
    failures: int = 0
    # The status of an unsettled write for another outcome, in any case, that holds its slot.
    slot_held: AttemptStatus | None = None
    # The same effect has succeeded or been abandoned within the repeat window.
    repeats: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class OutcomeFacts:
    key: str
    status: OutcomeStatus = OutcomeStatus.OPEN
    after: tuple[str, ...] = ()
    proposal: ProposalFacts | None = None
    # Oldest first, and true as of now.
    attempts: tuple[AttemptStatus, ...] = ()
    last_attempt_allowed: int | None = None

    @property
    def unsettled(self) -> list[AttemptStatus]:
        return [status for status in dict.fromkeys(self.attempts) if status in UNSETTLED]

    @property
    def awaits_attempt(self) -> bool:
        return self.status == OutcomeStatus.OPEN and all(status == AttemptStatus.FAILED for status in self.attempts)


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseFacts:
    status: CaseStatus = CaseStatus.OPEN
    owner: str | None = None
    deadline: datetime | None = None
    budget: Decimal | None = None
    currency: str = ""
    spent: Decimal = Decimal(0)
    allowed_tools: tuple[str, ...] | None = None
    prohibited_actions: tuple[str, ...] = ()
    open_conflicts: int = 0
    sources: tuple[SourceFacts, ...] = ()
    # The target has changed since the last checkpoint, which cited no version of it.
    target_moved: bool = False
    # When the owning system last confirmed the target or, with none, the least recent of the cited sources.
    confirmed_at: datetime | None = None
    # The frozen destinations. None among them means all.
    frozen: frozenset[str | None] = frozenset()
    record_changes: frozenset[str] = frozenset()
    # One of its subjects is restricted or erased.
    sealed: bool = False
    outcomes: tuple[OutcomeFacts, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class AskerFacts:
    """What depends on who is asking."""

    lease_held_by: str | None = None
    lease_seconds_left: int = 0
    withheld_records: int = 0
