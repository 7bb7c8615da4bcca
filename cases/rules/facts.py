"""The gate's input: saved state and current facts, with no content."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from cases.rules.caps import Overrun
from cases.rules.policy import ActionRule
from cases.rules.requirements import Requirement
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Kind, OutcomeStatus
from retention.rules.changes import RecordChange


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceFacts:
    is_target: bool
    # False too when nobody has said which version is current.
    changed: bool
    # When it was read, or last confirmed to be current if that is later.
    fresh_at: datetime
    max_age: timedelta | None
    # The keys of the outcomes that it bears on. With none, it bears on all.
    outcomes: tuple[str, ...] = ()

    def stale(self, now: datetime) -> bool:
        return self.max_age is not None and now - self.fresh_at > self.max_age


@dataclass(frozen=True, slots=True, kw_only=True)
class WaitFacts:
    id: str
    until: datetime
    outcomes: tuple[str, ...] = ()
    # No agent may end it.
    by_person: bool = False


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
    # As it applies to this effect, with its tiers resolved.
    rule: ActionRule
    # Where `rule` came from, and why.
    requirement: Requirement | None = None
    # The caps that it would pass.
    overruns: tuple[Overrun, ...] = ()
    # Its workflow's policy is in observe mode.
    observing: bool = False
    # It was proposed while the policy was enforced, and needed an approval then.
    was_waiting: bool = False
    needs_person: bool = False
    changes_requested: bool = False
    # The worker answered the request for changes with the same fields.
    repeated_unchanged: bool = False
    revoked: bool = False
    declined: bool = False
    withdrawn: bool = False
    approvals: tuple[ApprovalFacts, ...] = ()
    refused_by: str | None = None
    # The refusal was of this very proposal, and not of another for the same action and subject.
    refused_itself: bool = False
    target_changed: bool = False
    # The state of the record that holds its fields: `erased`, or a status other than current. No read is stale.
    record_change: str | None = None
    failures: int = 0
    # The destination answers every retry under this revision's idempotency key with the same rejection.
    key_spent: bool = False
    # The status of an unsettled write for another outcome, in any case, that holds its slot.
    slot_held: AttemptStatus | None = None
    # The same effect has succeeded or been abandoned within the repeat window.
    repeats: bool = False
    # The key of the outcome whose effect it would reverse.
    undoes: str | None = None

    @property
    def groups(self) -> tuple[str, ...]:
        """The groups that must each have a member among its approvers."""
        return self.requirement.groups if self.requirement else tuple(filter(None, [self.rule.group]))

    @property
    def approval_waived(self) -> bool:
        """Whether observe mode lets it go unapproved. It never does once a person is in the matter."""
        return self.observing and not (self.needs_person or self.was_waiting)

    @property
    def is_read_or_undo(self) -> bool:
        """Whether it goes on while evidence is in doubt or the case waits."""
        return self.rule.kind == Kind.READ or self.undoes is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class OutcomeFacts:
    key: str
    status: OutcomeStatus = OutcomeStatus.OPEN
    after: tuple[str, ...] = ()
    proposal: ProposalFacts | None = None
    # Oldest first, and true as of now.
    attempts: tuple[AttemptStatus, ...] = ()
    last_attempt_allowed: int | None = None
    # The action that reverses its effect, once that is verified. An undo has none.
    undo: str | None = None
    # The key of the outcome that it was sent to undo, unless that send failed.
    undoes: str | None = None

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
    move_unconfirmed: bool = False
    deadline: datetime | None = None
    budget: Decimal | None = None
    currency: str = ""
    spent: Decimal = Decimal(0)
    allowed_tools: tuple[str, ...] | None = None
    prohibited_actions: tuple[str, ...] = ()
    # For each open conflict, the keys of the outcomes that it bears on. With none, it bears on all.
    open_conflicts: tuple[tuple[str, ...], ...] = ()
    waits: tuple[WaitFacts, ...] = ()
    sources: tuple[SourceFacts, ...] = ()
    # The target has changed since the case was opened, and no checkpoint cites a version of it.
    target_moved: bool = False
    # When the owning system last confirmed the target or, with none, the least recent of the cited sources.
    confirmed_at: datetime | None = None
    # The frozen destinations. None among them means all.
    frozen: frozenset[str | None] = frozenset()
    # Changes to its records that no checkpoint has yet acknowledged.
    record_changes: tuple[RecordChange, ...] = ()
    # One of its subjects is restricted or erased.
    restricted: bool = False
    # What it is kept for, and for each subject who has objected to some purposes, those purposes.
    purposes: tuple[str, ...] = ()
    objections: tuple[tuple[str, ...], ...] = ()
    outcomes: tuple[OutcomeFacts, ...] = ()
    # The keys of its outcomes that were not loaded, and that a conflict, a source or a wait names.
    unloaded: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True, kw_only=True)
class AskerFacts:
    """What depends on who is asking."""

    lease_held_by: str | None = None
    lease_seconds_left: int = 0
    withheld_records: int = 0
