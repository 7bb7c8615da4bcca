"""Version 1 of the case file. Every later release must open it: add only fields with defaults, and rename none."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Final, Literal
from uuid import UUID

from pydantic import AwareDatetime, Field, PlainSerializer, WithJsonSchema

from cases.rules import vocabulary as cases
from cases.rules.attempts import Waiver
from cases.rules.policy import ActionRule
from cases.rules.spot_checks import CheckResult
from cases.rules.statements import StatementKind
from core.rules.types import Count, Flag, Name, Request, Time
from retention.rules import vocabulary as retention

FORMAT: Final = "casekeep-case"
VERSION: Final = 1

Hex = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
NameOrBlank = Name | Literal[""]
Figure = Annotated[
    Decimal,
    Field(ge=0, lt=10**16),
    PlainSerializer(lambda figure: f"{figure:f}", return_type=str),
    WithJsonSchema({"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)?$"}),
]
Period = Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=365_000))]


class Filed(Request):
    id: UUID


class FiledActor(Filed):
    """Someone whom the case names. Roles, addresses and tokens stay behind."""

    name: Name
    is_agent: Flag
    operator: UUID | None


class FiledEvent(Request):
    number: Count
    type: Name
    at: Time
    actor: UUID | None
    about: UUID | None
    data: dict[str, str | int | bool | list[str]]
    record: UUID | None
    commitment: Hex | None
    """HMAC-SHA-256 of the record's `body`, under its `key`."""
    hash: Hex


class FiledRecord(Filed):
    kind: Name
    lifetime: retention.Lifetime
    author: UUID | None
    created_at: Time
    body: str | None
    """The content as JSON text, exactly as the chain committed to it. Null in a tombstone."""
    key: Hex | None
    """This record's own random commitment key. It opens nothing."""
    withheld: retention.Withheld | None
    """Why this is a tombstone."""
    subjects: list[str]
    named_subjects: list[str] = []
    """Those of `subjects` that its writer tagged it with."""
    unnamed_subjects: Count
    """How many more people it is about, whom the exporting site knows only by a keyed hash."""
    parents: list[UUID]
    purposes: list[Name]
    sensitivity: retention.Sensitivity
    status: retention.Status
    series: UUID | None
    version: Count
    replaced_at: Time | None
    changed_at: Time | None
    retention_class: Name
    follows_parents: Flag
    people_only: Flag = False
    owner: UUID | None
    counted_from: Time | None
    extended_until: AwareDatetime | None
    expires_at: AwareDatetime | None


class FiledCase(Filed):
    number: int
    """At the exporting site."""
    workflow: Name
    environment: Name
    origin: cases.Origin
    status: cases.CaseStatus
    revision: Count
    subjects: list[str]
    sealed: Flag
    """One of its subjects was erased or restricted, so it takes no new content."""
    purposes: list[Name]
    providers: list[Name] | None
    """The model providers that it was shared with. Null is all."""
    task: UUID
    owner: UUID | None
    opened_by: UUID | None
    opened_at: Time
    active_at: Time
    ended_at: Time | None
    ending: UUID | None
    deadline: Time | None
    budget: Figure | None
    currency: NameOrBlank
    allowed_tools: list[Name] | None
    prohibited_actions: list[Name]
    next_transitions: list[Name]
    state: NameOrBlank
    checkpoint_count: Count
    checkpointed_at: Time | None
    citing: UUID | None
    next_review_at: Time | None
    worked_at: Time | None
    duplicates_prevented: Count


class FiledOutcome(Filed):
    key: Name
    position: Count
    after: list[Name]
    status: cases.OutcomeStatus
    record: UUID
    result: UUID | None
    last_attempt_allowed: Count | None


class FiledCheckpoint(Filed):
    number: Count
    state: Name
    record: UUID
    by: UUID | None
    at: Time
    input_tokens: int | None
    output_tokens: int | None
    cost: Figure | None
    cost_currency: NameOrBlank


class FiledStatement(Filed):
    """A summary, question, answer or decision that stands, as its place in a record's list of that kind."""

    checkpoint: UUID
    record: UUID
    kind: StatementKind
    position: Count
    question: UUID | None


class FiledPin(Filed):
    record: UUID
    by: UUID
    at: Time


class FiledWait(Filed):
    outcome: NameOrBlank
    record: UUID
    by: UUID | None
    at: Time
    until: Time
    ended_at: Time | None
    ended_by: UUID | None
    note: UUID | None


class FiledQuestion(Filed):
    for_people: Flag
    record: UUID
    by: UUID
    at: Time
    answer: UUID | None
    answered_by: UUID | None
    answered_at: Time | None


class FiledComment(Filed):
    """In an agent's export its record is a tombstone. Whom it mentioned stays behind."""

    record: UUID
    by: UUID
    at: Time


class FiledConflict(Filed):
    record: UUID
    raised_at: Time
    decided_at: Time | None
    decided_by: UUID | None
    decision: UUID | None
    outcomes: list[Name] = []


class FiledFinding(Filed):
    record: UUID
    status: cases.FindingStatus
    conflict: UUID | None
    at: Time
    citing: UUID | None = None
    revised_at: Time | None = None


class FiledProposal(Filed):
    outcome: UUID
    current: UUID
    needs_person: Flag
    review_at: Time | None
    """Ignored: what waits for a person is worked out afresh."""


class FiledRevision(Filed):
    """Its identifier is the idempotency key of every attempt at it."""

    proposal: UUID
    number: Count
    action: Name
    destination: Name
    amount: Figure | None
    currency: NameOrBlank
    record: UUID
    target_generation: Count
    policy_version: Count
    rule_document: ActionRule
    by: UUID | None
    at: Time
    lowered_by: UUID | None
    changes_requested_at: Time | None
    changes_requested: UUID | None
    revoked_at: Time | None
    ceiling: Figure | None = None
    repeated_at: Time | None = None
    undoes: NameOrBlank = ""
    observed: Flag = False
    rationale: UUID | None = None
    edited_by: UUID | None = None
    needs_colleague: Flag = False
    declined_at: Time | None = None
    declined_by: UUID | None = None
    decline_reason: UUID | None = None
    withdrawn_at: Time | None = None


class FiledApproval(Filed):
    revision: UUID
    by: UUID
    at: Time
    expires_at: Time
    allow_repeat: Flag
    policy_version: Count
    rule_document: ActionRule
    ended_at: Time | None


class FiledRefusal(Filed):
    revision: UUID
    reason: UUID | None
    by: UUID
    at: Time
    expires_at: Time | None
    follows_case: Flag
    lifted_at: Time | None
    lifted_by: UUID | None


class FiledAttempt(Filed):
    outcome: UUID
    revision: UUID
    number: Count
    kind: cases.Kind
    sender: UUID | None
    dispatched_at: Time
    send_by: Time
    settle_seconds: Count | None
    brokered: Flag
    send_marked_at: Time | None
    settle_by: Time | None
    overdue_at: Time | None
    status: cases.AttemptStatus
    """As last written. One that is in flight past `send_by` is already unknown."""
    basis: cases.Basis | Literal[""]
    changed_at: Time
    reported: cases.Result | Literal[""]
    has_receipt: Flag
    unknown_since: Time | None
    settled_at: Time | None
    repeat_window: Period
    amount: Figure | None
    currency: NameOrBlank
    imported: Flag
    """It was read from a transcript, and holds no slot."""
    manual: Flag
    recorded_at: Time | None
    unapproved: Flag
    unapproved_checked_at: Time | None = None
    possible_duplicate: Flag
    waiver: Waiver | Literal[""] = ""
    observed: Flag = False
    would_block: list[Name] = []
    """The blockers that observe mode spared it."""
    tier: Annotated[int, Field(ge=1, le=1000)] | None = None


class FiledEvidence(Filed):
    attempt: UUID
    by: UUID | None
    at: Time
    record: UUID | None


class FiledReceipt(FiledEvidence):
    result: cases.Result


class FiledVerification(FiledEvidence):
    basis: cases.Basis
    sighting: cases.Sighting
    looked_at: Time
    discounted: NameOrBlank
    late_by: Period | None
    resolution: cases.AttemptStatus | Literal[""]


class FiledSpotCheck(Filed):
    """A finished one. Those that wait stay behind, since an agent can export its case."""

    attempt: UUID
    drawn_at: Time
    rule: str
    tier: str
    result: CheckResult
    reviewer: UUID
    checked_at: Time
    note: UUID | None


class FiledHandoff(Filed):
    shift: UUID
    offered_by: UUID
    to: UUID
    note: UUID | None
    offered_at: Time
    due_at: Time
    since: Time
    status: cases.HandoffStatus
    answered_at: Time | None
    answer: UUID | None


class FiledHold(Filed):
    """A hold in force that covers some of the case's records."""

    covers: Literal["case", "subject", "retention_class"]
    placed_at: Time
    reason: str | None
    """Only for a hold on the case, and only if the exporter may read it."""


class CaseFile(Request):
    """One Casekeep case, with its history and its hash chain."""

    format: Literal["casekeep-case"]
    version: Literal[1]
    exported_at: Time
    exported_by: UUID | None
    """Null if it was exported at the server's command line."""
    recovery: dict[str, Any]
    """For reading: the recovery record at that time, as GET /cases/ID gave it. Import builds nothing from it."""
    case: FiledCase
    actors: list[FiledActor]
    outcomes: list[FiledOutcome]
    checkpoints: list[FiledCheckpoint]
    statements: list[FiledStatement] = []
    """If this is left out, what stands is worked out from the checkpoints."""
    pins: list[FiledPin] = []
    waits: list[FiledWait] = []
    questions: list[FiledQuestion] = []
    comments: list[FiledComment] = []
    conflicts: list[FiledConflict]
    findings: list[FiledFinding]
    proposals: list[FiledProposal]
    revisions: list[FiledRevision]
    approvals: list[FiledApproval]
    refusals: list[FiledRefusal]
    attempts: list[FiledAttempt]
    receipts: list[FiledReceipt]
    verifications: list[FiledVerification]
    observations: list[FiledEvidence]
    spot_checks: list[FiledSpotCheck] = []
    handoffs: list[FiledHandoff]
    holds: list[FiledHold] | None = None
    """Null in a file from before they were listed."""
    records: list[FiledRecord]
    events: Annotated[list[FiledEvent], Field(min_length=1)]
    digest: Hex
    """SHA-256 of the canonical form of everything else in the file. It is not a signature."""


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **CaseFile.model_json_schema()}
