"""The words of the record store."""

from enum import StrEnum


class Lifetime(StrEnum):
    WORKING = "working"
    WORKFLOW = "workflow"
    COMPANY = "company"
    EVIDENCE = "evidence"


class Status(StrEnum):
    CURRENT = "current"
    STALE = "stale"
    CORRECTED = "corrected"
    SUPERSEDED = "superseded"


class Sensitivity(StrEnum):
    """From the loosest to the strictest."""

    PUBLIC = "public"
    INTERNAL = "internal"
    CONFIDENTIAL = "confidential"
    RESTRICTED = "restricted"


class Trigger(StrEnum):
    CREATED = "created"
    CASE_CLOSED = "case_closed"
    SUPERSEDED = "superseded"
    EVENT = "event"


class Disposal(StrEnum):
    ERASE = "erase"
    REVIEW = "review"
    KEEP = "keep"


class Withheld(StrEnum):
    """Why a reader gets no content."""

    ERASED = "erased"
    EXPIRED = "expired"
    RESTRICTED = "restricted"
    NOT_ENTITLED = "not_entitled"
    PROVIDER = "provider_not_allowed"
    PURPOSE = "purpose"
    PRIVATE = "private"
    PEOPLE_ONLY = "people_only"
    TOO_LARGE = "too_large"

    @property
    def gone(self) -> bool:
        """For everyone, not for this reader alone."""
        return self in (Withheld.ERASED, Withheld.EXPIRED, Withheld.RESTRICTED)


CHECKPOINT_EXCERPT = "checkpoint_excerpt"
# Kinds that only restate their parents, and so cannot outlive them.
DERIVED_KINDS = frozenset({"summary", "embedding", "cache", CHECKPOINT_EXCERPT})

# A LangGraph thread. These records mean something only together, so none is searched, edited or derived from alone.
GRAPH_CHECKPOINT, GRAPH_WRITES = "graph_checkpoint", "graph_writes"
GRAPH_VALUE, GRAPH_GROUP = "graph_value", "graph_group"
GRAPH_KINDS = (GRAPH_CHECKPOINT, GRAPH_WRITES, GRAPH_VALUE, GRAPH_GROUP)
# An item of a graph's long-term memory, and the kind of folder that holds one item's versions.
GRAPH_MEMORY, MEMORY_FOLDER = "graph_memory", "memory"
# The folders that agents' work fills, as against the privacy desk's papers and parked callbacks.
WORK_FOLDERS = ("case", MEMORY_FOLDER)
# The kinds of folder that hold the privacy desk's own papers.
PAPERS = ("hold", "request")


class Cause(StrEnum):
    """Why a record is destroyed."""

    EXPIRY = "expiry"
    REVIEW = "review"
    REDACTION = "redaction"
    ERASURE = "erasure"
    DELETION = "deletion"


# The end of a period or of a use, as against content that must be made to vanish.
ROUTINE = (Cause.EXPIRY, Cause.REVIEW, Cause.DELETION)


class Obstacle(StrEnum):
    """What delays a destruction. A restriction delays only a routine one."""

    HOLD = "hold"
    UNSETTLED_EFFECT = "unsettled_effect"
    LEGAL_DUTY = "legal_duty"
    RESTRICTION = "restriction"


class RequestKind(StrEnum):
    ACCESS = "access"
    ERASURE = "erasure"
    RECTIFICATION = "rectification"
    RESTRICTION = "restriction"
    OBJECTION = "objection"
    PORTABILITY = "portability"


# The kinds of request that release a package.
PACKAGE_KINDS = (RequestKind.ACCESS, RequestKind.PORTABILITY)


class RequestStatus(StrEnum):
    OPEN = "open"
    RUNNING = "running"
    PARTIAL = "partial"
    DONE = "done"
    REJECTED = "rejected"


class Regime(StrEnum):
    GDPR = "gdpr"
    CCPA = "ccpa"


# A person's reason for doing something to a record. It is erased with that record, and never goes stale.
REASON = "reason"
# These say what someone decided or asked for, which stays true when a parent is corrected. They follow its erasure.
NEVER_STALE = (REASON, "proposal", "receipt", "verification")
