"""Asking discovery's index which records mention an identifier, and which of those are not tagged with it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from core import keyring, keys
from core.rules.key_derivation import fingerprint
from retention.models import Mention, PendingScan, Record, Subject
from retention.queries.access import usable_records
from retention.queries.subjects import parse
from retention.rules import mentions, spellings
from retention.rules.mentions import Found, MentionKind
from retention.rules.vocabulary import WORK_FOLDERS

SCAN_LOCK = "discovery"


def found_in(content: Any) -> list[Found]:
    return mentions.find(content, region=settings.PHONE_REGION)


def keys_of(identifier: str) -> list[str]:
    """The keys that a mention of this normal form can have. The first is the one to store."""
    return keys.pseudonyms("mention", identifier)


def site_key() -> str:
    return fingerprint(keyring.secrets()[0])


def is_queued(record: str = "pk") -> Exists:
    return Exists(PendingScan.objects.filter(record=OuterRef(record)))


def unscanned() -> QuerySet[Record]:
    return Record.objects.filter(is_queued(), destroyed_at=None)


def under_another_key() -> QuerySet[Mention]:
    # As two ranges, since an index cannot answer "not equal".
    in_use = site_key()
    return Mention.objects.filter(Q(site_key__lt=in_use) | Q(site_key__gt=in_use), ~is_queued("record"))


def mentioning(identifiers: Iterable[str]) -> QuerySet[Record]:
    """Records that hold any of these, in any spelling. Hidden ones count, since an erasure must reach them too."""
    wanted = [key for identifier in identifiers for form in _normal_forms(identifier) for key in keys_of(form)]
    return Record.objects.filter(pk__in=Mention.objects.filter(key__any=wanted).values("record"))


def in_cases(now: datetime) -> QuerySet[Record]:
    """The records that coverage is about."""
    return usable_records(now).filter(folder__kind__in=WORK_FOLDERS)


def is_tagged() -> Exists:
    """For a query of mentions. A tag that was stored before subjects had families is known by its key."""
    same = Q(family__any=OuterRef("families")) | Q(key__any=OuterRef("families"))
    return Exists(Subject.objects.filter(same, id__any=OuterRef("record__subjects")))


def discoveries(
    now: datetime,
    *,
    workflow: str | None = None,
    agent: str | None = None,
    kind: MentionKind | None = None,
    case: UUID | None = None,
    ignored: bool = False,
) -> QuerySet[Mention]:
    """Mentions in records that are not tagged with them."""
    asked = {"folder__scope": workflow, "author__name": agent, "folder": case}
    records = in_cases(now).filter(**{name: value for name, value in asked.items() if value})
    found = Mention.objects.filter(~is_tagged(), certain=True, ignored=ignored, record__in=records.values("pk"))
    return found.filter(kind=kind) if kind else found


def _normal_forms(identifier: str) -> set[str]:
    """A number written with no country was stored as its digits, or as a number of the installation's region."""
    read = parse(identifier)
    national = spellings.national_forms(read)
    forms = {read.family, *national, *(parse(form).exact for form in national), *spellings.international_forms(read)}
    # Under a prefix of its own, such as `account:`, it may still be an IBAN or a card's number.
    return forms | {each.identifier for each in found_in(read.value)}
