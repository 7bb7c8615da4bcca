"""The enums of cases, the gate and attempts."""

from enum import StrEnum


class CaseStatus(StrEnum):
    OPEN = "open"
    CANCELLED = "cancelled"
    CLOSED = "closed"


class Origin(StrEnum):
    LIVE = "live"
    TRANSCRIPT = "transcript"


class OutcomeStatus(StrEnum):
    OPEN = "open"
    DONE = "done"
    DROPPED = "dropped"


class Mode(StrEnum):
    ENFORCE = "enforce"
    OBSERVE = "observe"


class ProposalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    # It may go only because its workflow observes.
    OBSERVED = "observed"
    CHANGES_REQUESTED = "changes_requested"
    DECLINED = "declined"
    REFUSED = "refused"
    EXPIRED = "expired"
    REVOKED = "revoked"
    DISPATCHED = "dispatched"
    DONE = "done"
    WITHDRAWN = "withdrawn"


class FindingStatus(StrEnum):
    ACCEPTED = "accepted"
    # The earlier and the later reading in an open conflict.
    CHALLENGED = "challenged"
    CONTESTED = "contested"
    OVERRULED = "overruled"
    REVISED = "revised"
    # It was accepted, and a record that it rests on has since been corrected.
    STALE = "stale"


class Kind(StrEnum):
    READ = "read"
    WRITE = "write"


class Verdict(StrEnum):
    """In order: the verdict is the first that has a blocker."""

    REFUSE = "refuse"
    STOP = "stop"
    RECONCILE = "reconcile"
    ESCALATE = "escalate"
    REFRESH = "refresh"
    NARROW = "narrow"
    WAIT = "wait"
    CONTINUE = "continue"


class Next(StrEnum):
    PROPOSE = "propose"
    AWAIT_APPROVAL = "await_approval"
    DISPATCH = "dispatch"
    RETRY_READ = "retry_read"
    AWAIT_RESULT = "await_result"
    VERIFY = "verify"
    RECONCILE = "reconcile"
    BLOCKED = "blocked"
    DONE = "done"
    STOPPED = "stopped"


class AttemptStatus(StrEnum):
    IN_FLIGHT = "in_flight"
    ACKNOWLEDGED = "acknowledged"
    UNKNOWN = "unknown"
    DISPUTED = "disputed"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ABANDONED = "abandoned"


UNSETTLED = (AttemptStatus.IN_FLIGHT, AttemptStatus.ACKNOWLEDGED, AttemptStatus.UNKNOWN, AttemptStatus.DISPUTED)


class Result(StrEnum):
    """What a sender reports."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    NO_RESPONSE = "no_response"
    NOT_SENT = "not_sent"


class Basis(StrEnum):
    """Whose word a verification is."""

    CONNECTOR = "connector"
    CALLBACK = "callback"
    PERSON = "person"
    WORKER = "worker"
    RECEIPT = "receipt"
    SYNTHETIC = "synthetic"


class Sighting(StrEnum):
    """What a look at the destination showed."""

    FOUND = "found"
    ABSENT = "absent"
    INCONCLUSIVE = "inconclusive"
    # The destination has it and has not finished; or has it and says that it did nothing.
    PENDING = "pending"
    DECLINED = "declined"
    DIFFERENT = "different"
    SEVERAL = "several"


PRODUCTION = "production"


class HandoffStatus(StrEnum):
    OFFERED = "offered"
    ASSIGNED = "assigned"
    ACCEPTED = "accepted"
    DECLINED = "declined"
    WITHDRAWN = "withdrawn"


class Concern(StrEnum):
    """Why a case escalates."""

    HANDOFF_OVERDUE = "handoff_overdue"
    HANDOFF_DECLINED = "handoff_declined"
    IDLE = "idle"
    OWNER_GONE = "owner_gone"


class TodoKind(StrEnum):
    """What a person must do for a case to go on."""

    APPROVAL = "approval"
    # A reviewer must amend the case, or end it.
    DECISION = "decision"
    # An administrator must change a setting.
    SETTING = "setting"
