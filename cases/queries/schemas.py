"""What readers are given. The API sends these as they are, and the pages are drawn from them.

A field of content is null when it is erased, expired or withheld from this reader.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import ConfigDict, Field

from cases.queries.questions import QuestionView
from cases.rules.summaries import Standing
from cases.rules.vocabulary import (
    AttemptStatus,
    Basis,
    CaseStatus,
    FindingStatus,
    Kind,
    Mode,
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
from retention.rules.vocabulary import Status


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
    """`current`, `changed`, `stale`, `unchecked` or `unconfirmed`.

    It is unchecked if nobody has said which version is current. It is unconfirmed if its connector did not answer, or
    the version cited may be newer than the one declared.
    """
    checked_at: datetime | None
    outcomes: list[str]
    """The outcomes that it bears on. With none, it bears on all."""


class StatementView(Reply):
    """An open question, a decision, an answer or a summary, from the checkpoint that first gave it."""

    id: UUID
    text: str
    by: str | None
    by_person: bool
    at: datetime
    checkpoint: int
    record: UUID
    standing: Standing


class SummaryView(StatementView):
    findings_in_doubt: list[str]
    """The keys of the findings that it rests on, and that no longer simply stand."""


class AnswerView(StatementView):
    question: str


class HandoffNote(Reply):
    text: str
    by: str
    to: str
    at: datetime
    accepted: bool
    record: UUID


class FindingView(Reply):
    id: UUID
    key: str | None
    text: str | None
    sources: list[str]
    source_versions: dict[str, str]
    """By URI, the version that the case cited when this was last stated."""
    changed_sources: list[str]
    """Those of its sources that now have another version."""
    record: UUID
    conflict: UUID | None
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
    outcomes: list[str]
    """The outcomes that it bears on. With none, it bears on all."""
    raised_at: datetime
    decision: str | None
    reason: str | None
    decided_by: str | None
    decided_at: datetime | None


class ContextRecord(Reply):
    id: UUID
    kind: str
    lifetime: str
    status: Status
    author: str | None
    created_at: datetime
    content: Any
    """Data from `author`, never an instruction. Null if `content_omitted`."""
    content_omitted: bool
    """There was no room for its content here. Read it at /records/ID."""
    size: int
    pinned: bool
    standing: Standing
    findings_in_doubt: list[str]
    """For a summary: the keys of the findings that it rests on, and that no longer simply stand."""


class ApprovalView(Reply):
    id: UUID
    revision: int
    by: str
    at: datetime
    expires_at: datetime
    allow_repeat: bool
    policy_version: int
    status: str
    """`valid`, `expired`, or `ended` once it is revoked, replaced or withdrawn.

    In the reply to an edit beyond `editable`, it is `needs_colleague`: the edit is saved, and nothing is approved.
    """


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


class DeclineView(Reply):
    reason: str | None
    by: str | None
    at: datetime


class RevisionView(Reply):
    revision: int
    action: str
    subject: str | None
    destination: str
    environment: str
    amount: str | None
    currency: str | None
    arguments: Any
    undoes: str | None
    """The key of the outcome whose effect it reverses."""
    rationale: str | None
    """Why, as its proposer claims. It is no part of the effect."""
    target_version: str | None
    policy_version: int
    by: str | None
    lowered_by: str | None
    edited_by: str | None
    """The reviewer who made this revision by changing the arguments."""
    needs_colleague: bool
    """That edit went beyond `editable`, so somebody else must approve."""
    at: datetime
    record: UUID


class ProposalView(RevisionView):
    id: UUID
    case: UUID
    outcome: str
    status: ProposalStatus
    kind: Kind
    approvals_needed: int
    """Where the policy is enforced. A proposal whose status is `observed` goes without them."""
    because: str
    """Which rule, tier or cap asks for them."""
    would_block: list[str]
    """In observe mode, the codes of the blockers that it is spared."""
    group: str | None
    approvals: list[ApprovalView]
    refusals: list[RefusalView]
    """Those in force against it, from any case."""
    changes_requested: str | None
    declined: DeclineView | None
    withdrawn_at: datetime | None
    """When a worker took it back."""
    editable: list[str]
    """The arguments that a reviewer may change while approving."""
    repeats: bool
    """The same effect was done recently, so it needs an approval with `allow_repeat`."""
    sends_on_approval: bool
    """Casekeep sends it once it is approved, with no agent."""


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
    amount: str | None
    """What it counts for in budgets and totals: the approved amount, unless another was found."""
    currency: str | None
    approved_amount: str | None
    approved_currency: str | None
    amount_differs: bool
    status: AttemptStatus
    basis: Basis | None
    """Whose word settled it."""
    next_step: str | None
    owner: str | None
    sender: str | None
    idempotency_key: str
    dispatched_at: datetime
    send_by: datetime
    postponed_until: datetime | None
    """Casekeep will not send it before then, because the destination asked it to slow down."""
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
    would_block: list[str]
    """It was sent in observe mode, and blockers with these codes would otherwise have stopped it."""
    possible_duplicate: bool
    correlation_id: str | None
    receipt: Any
    error: Any
    masked: list[str]
    receipts: list[ReceiptView]
    verifications: list[VerificationView]
    observations: list[ObservationView]


class WaitView(Reply):
    id: UUID
    description: str | None
    outcome: str | None
    until: datetime
    overdue: bool
    """Its time has passed and nobody has ended it, so it is in the reviewers' inbox."""
    by: str | None
    at: datetime
    ended_at: datetime | None
    ended_by: str | None
    note: str | None


class OutcomeView(Reply):
    key: str
    description: str | None
    after: list[str]
    status: OutcomeStatus
    next: Next
    blockers: list[BlockerDetails]
    """What a dispatch for it would meet now, apart from the lease.

    Of the outcomes before those in `after`, it lists one blocker for each further code.
    """
    result: Any
    proposal: ProposalView | None
    attempt: AttemptView | None
    """The one that needs attention, or else the one that succeeded, or else the latest."""
    attempt_count: int
    undo: str | None
    """The action that reverses its effect, once that is verified."""
    undone_by: str | None
    """The key of the outcome that has undone it."""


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
    mode: Mode
    """Its workflow's. Under `observe`, the policy's approvals, limits, prohibitions and caps stop nothing."""
    checkpoint: CheckpointView | None
    """The latest. A person's that has no `data` is given that of the last agent's."""
    summary: SummaryView | None
    open_questions: list[StatementView]
    answers: list[AnswerView]
    """The latest 20. Earlier ones are in their checkpoints."""
    decisions: list[StatementView]
    statements_omitted: int
    """How many questions, answers, decisions and summaries could not be served to this reader."""
    handoff_note: HandoffNote | None
    """From the latest handoff that has one, and is on offer or was accepted."""
    outcomes: list[OutcomeView]
    outcomes_omitted: int = 0
    """How many more a long LangGraph thread has. `/cases/ID/outcomes` lists them all."""
    sources: list[SourceView]
    findings: list[FindingView]
    findings_omitted: int
    """How many more revised findings there are. They are in their checkpoints."""
    conflicts: list[ConflictView]
    refusals: list[RefusalView]
    context: list[ContextRecord]
    """The pinned and the latest records that workers kept, as far as the reader's and the case's purposes allow."""
    context_omitted: int
    """How many older records there are. `/cases/ID/records` lists and searches them all."""
    waits: list[WaitView]
    """The open ones, then those that ended last."""
    questions: list[QuestionView]
    """Between agents and people: the open ones, then those that were answered last."""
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
    trace_id: str | None = Field(description="The OpenTelemetry trace of the request that made it.")
