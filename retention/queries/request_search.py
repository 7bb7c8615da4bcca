"""Finding privacy requests again."""

import re

from django.db.models import Case, F, Q, When
from django.db.models.functions import Least

from core import keys
from retention.queries.lookups import looked_up
from retention.queries.subjects import match

_PURPOSE = "request reference"
_NUMBER = re.compile(r"[0-9a-f]{8}[0-9a-f-]{0,28}")

# An answer makes a confirmation of receipt needless.
RECEIPT_OWED = Q(acknowledge_by__isnull=False, acknowledged_at=None, finished_at=None)
NEXT_DEADLINE = Least("due_at", Case(When(RECEIPT_OWED, then=F("acknowledge_by"))))


def reference_key(reference: str) -> str:
    """The hash that finds a request by its reference. It is destroyed with the request's paper."""
    return keys.pseudonym(_PURPOSE, _folded(reference))


def with_reference(reference: str) -> Q:
    return Q(pk__in=looked_up(_PURPOSE, _folded(reference)).values("folder"))


def with_subject(identifier: str) -> Q:
    """It finds a completed erasure too, by the marker that is kept of the erased subject."""
    return Q(subjects__overlap=match(identifier).own)


def matching(text: str) -> Q:
    """By reference, by any of the person's identifiers, or by the start of the request's number."""
    found = with_reference(text) | with_subject(text)
    return found | Q(pk__startswith=_folded(text)) if _NUMBER.fullmatch(_folded(text)) else found


def _folded(text: str) -> str:
    return text.strip().casefold()
