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

    @property
    def gone(self) -> bool:
        """For everyone, not for this reader alone."""
        return self in (Withheld.ERASED, Withheld.EXPIRED, Withheld.RESTRICTED)


# Kinds that only restate their parents, and so cannot outlive them.
DERIVED_KINDS = frozenset({"summary", "embedding", "cache"})
