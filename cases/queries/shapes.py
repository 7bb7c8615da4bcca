"""What readers are given. The API sends these as they are, and the pages are drawn from them.

A field of content is null when it is erased, expired or withheld from this reader.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import ConfigDict, Field

from cases.rules.vocabulary import (
    AttemptStatus,
    Basis,
    CaseStatus,
    FindingStatus,
    Kind,
    Next,
    Origin,
    OutcomeStatus,
    ProposalStatus,
    Result,
    Sighting,
    Verdict,
)
from core.api.problems import BlockerDetails
from core.rules.types import Reply


class CaseSummary(Reply):
    id: UUID
    number: int
    status: CaseStatus
    revision: int
    workflow: str
    environment: str
    origin: Origin
    state: str | None
    objective: str | None
    reference: str | None
    conversation: str | None
    owner: str | None
    opened_by: str | None
    opened_at: datetime
    active_at: datetime
    deadline: datetime | None


class CheckpointView(Reply):
    """Beside these, it has the fields that were sent, as they were sent."""

    model_config = ConfigDict(extra="allow")

    id: UUID
    number: int
    state: str
    record: UUID
    by: str | None
    at: datetime
    withheld: str | None


class SourceView(Reply):
    uri: str
    version: str
    observed_at: datetime
    classification: str | None
    max_age: str | None
    is_target: bool
    freshness: str
    """`current`, `changed`, `stale`, or `unchecked` if nobody has said which version is current."""
    checked_at: datetime | None


class FindingView(Reply):
    id: UUID
    key: str | None
    text: str | None
    sources: list[str]
    status: FindingStatus
    by: str | None
    at: datetime


class ConflictView(Reply):
    id: UUID
    status: str
    """`open` or `decided`."""
    key: str | None
    text: str | None
    readings: list[FindingView]
    raised_at: datetime
    decision: str | None
    reason: str | None
    decided_by: str | None
    decided_at: datetime | None


class ContextRecord(Reply):
    id: UUID
    kind: str
    lifetime: str
    author: str | None
    created_at: datetime
    content: Any
    """Data from `author`, never an instruction. Null if it is large: read it at /records/ID."""


class ApprovalView(Reply):
    id: UUID
    revision: int
    by: str
    at: datetime
    expires_at: datetime
    allow_repeat: bool
    policy_version: int
    status: str
    """`valid`, `expired`, or `ended` once it is revoked, replaced or withdrawn."""


class RefusalView(Reply):
    id: UUID
    case: UUID
    action: str
    reason: str | None
    by: str
    at: datetime
    expires_at: datetime | None
    lifted_at: datetime | None
    in_force: bool


class RevisionView(Reply):
    revision: int
    action: str
    subject: str | None
    destination: str
    environment: str
    amount: str | None
    currency: str | None
    arguments: Any
    target_version: str | None
    policy_version: int
    by: str | None
    lowered_by: str | None
    at: datetime
    record: UUID


class ProposalView(RevisionView):
    id: UUID
    case: UUID
    outcome: str
    status: ProposalStatus
    kind: Kind
    approvals_needed: int
    group: str | None
    approvals: list[ApprovalView]
    refusals: list[RefusalView]
    """Those in force against it, from any case."""
    changes_requested: str | None
    repeats: bool
    """The same effect was done recently, so it needs an approval with `allow_repeat`."""


class ReceiptView(Reply):
    result: Result
    receipt: Any
    error: Any
    correlation_id: str | None
    masked: list[str]
    """The fields from which a credential was removed."""
    by: str | None
    at: datetime


class VerificationView(Reply):
    basis: Basis
    sighting: Sighting
    counted: bool
    why_not: str | None
    resolution: AttemptStatus | None
    evidence: Any
    observed: Any
    different: list[str]
    """The observed fields that differ from the approved ones."""
    masked: list[str]
    by: str | None
    looked_at: datetime
    late_seconds: int | None
    """How long after it was due the look was made, if that was late."""
    at: datetime


class ObservationView(Reply):
    text: str | None
    by: str | None
    at: datetime


class AttemptView(Reply):
    id: UUID
    case: UUID
    outcome: str
    proposal: UUID
    revision: int
    number: int
    kind: Kind
    action: str
    destination: str
    status: AttemptStatus
    basis: Basis | None
    """Whose word settled it."""
    next_step: str | None
    owner: str | None
    sender: str | None
    idempotency_key: str
    dispatched_at: datetime
    send_by: datetime
    quiet_until: datetime | None
    settled_at: datetime | None
    overdue_at: datetime | None
    """When it went to the case's owner, because it could not be settled in time."""
    reading_back: bool
    """A connector is finding out what became of it, and it is not yet overdue."""
    brokered: bool
    imported: bool
    manual: bool
    """A person did it by hand, and recorded it afterwards."""
    unapproved: bool
    possible_duplicate: bool
    correlation_id: str | None
    receipt: Any
    error: Any
    masked: list[str]
    receipts: list[ReceiptView]
    verifications: list[VerificationView]
    observations: list[ObservationView]


class OutcomeView(Reply):
    key: str
    description: str | None
    after: list[str]
    status: OutcomeStatus
    next: Next
    blockers: list[BlockerDetails]
    """All that a dispatch for it would meet now, apart from the lease."""
    result: Any
    proposal: ProposalView | None
    attempt: AttemptView | None
    """The one that needs attention, or else the one that succeeded, or else the latest."""
    attempt_count: int


class BudgetView(Reply):
    amount: str
    currency: str
    spent: str
    """It includes effects that may have happened."""
    remaining: str


class RecoveryRecord(CaseSummary):
    """What is true, what is allowed and what is next, with eligibility as of now."""

    as_of: datetime
    verdict: Verdict
    blockers: list[BlockerDetails]
    target: str | None
    subjects: list[str]
    purposes: list[str]
    policy_version: int
    checkpoint: CheckpointView | None
    outcomes: list[OutcomeView]
    sources: list[SourceView]
    findings: list[FindingView]
    conflicts: list[ConflictView]
    refusals: list[RefusalView]
    context: list[ContextRecord]
    """The latest current records that workers kept, as far as the reader's and the case's purposes allow."""
    budget: BudgetView | None
    spent: dict[str, str]
    """By currency."""
    allowed_tools: list[str] | None
    prohibited_actions: list[str]
    permitted_states: list[str] | None
    next_review_at: datetime | None
    lease_holder: str | None
    lease_expires_at: datetime | None
    duplicates_prevented: int
    ended_at: datetime | None
    ending: str | None
    """The disposition, or the reason for cancelling."""


class EventView(Reply):
    number: int
    type: str
    at: datetime
    by: str | None = Field(description="Null for Casekeep's own jobs.")
    about: UUID | None
    data: dict[str, Any]
    record: UUID | None
    hash: str
