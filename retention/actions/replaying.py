"""Repeating the ledger's entries on a restored database. One that the database already reflects changes nothing."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from core import clock, journal
from core.errors import Invalid
from core.models import Token
from retention.actions import destroying
from retention.actions.bulk import discard
from retention.actions.holds import release_hold
from retention.actions.notices import notify
from retention.actions.requests import finish
from retention.actions.store import Writer
from retention.actions.subjects import tag
from retention.actions.versions import erase_records
from retention.models import Folder, Hold, PrivacyRequest, Record, RetentionClass, Subject
from retention.queries import lineage
from retention.queries.access import about_a_restricted_subject
from retention.queries.requests import records_about
from retention.rules import deadlines
from retention.rules.vocabulary import Cause, Obstacle, Regime, RequestKind, RequestStatus

LOST = "Repeated from the erasure ledger after a restore. The ledger does not keep what was written here."


class _Request(BaseModel):
    type: Literal["subject.erased", "subject.restricted", "subject.unrestricted"]
    at: AwareDatetime
    request: UUID
    subjects: Annotated[list[tuple[int, str]], Field(min_length=1)]
    folders: list[UUID] = []
    records: list[UUID] = []


class _Redaction(BaseModel):
    type: Literal["records.redacted", "records.deleted"]
    at: AwareDatetime
    records: list[UUID]


class _Deletion(BaseModel):
    type: Literal["kinds.deleted"]
    at: AwareDatetime
    folder: UUID
    kinds: list[str]


class _Hold(BaseModel):
    type: Literal["hold.placed", "hold.released"]
    at: AwareDatetime
    hold: UUID
    case: UUID | None = None
    subject_keys: list[str] = []
    retention_class: str | None = None


class _Revocation(BaseModel):
    type: Literal["tokens.revoked"]
    at: AwareDatetime
    tokens: list[UUID]


_Entry = _Request | _Redaction | _Deletion | _Hold | _Revocation
_ENTRY: TypeAdapter[_Entry] = TypeAdapter(_Entry)


def checked(entry: dict[str, Any]) -> dict[str, Any]:
    try:
        _ENTRY.validate_python(entry)
    except ValidationError:
        raise Invalid({"ledger": "An entry is damaged, or is from a newer Casekeep. Check the file."}) from None
    return entry


def highest_subject(entries: Sequence[dict[str, Any]]) -> int:
    """No new subject may be given a number that the ledger already uses."""
    return max((int(id) for entry in entries for id, _ in entry.get("subjects", ())), default=0)


def replay(entries: Sequence[dict[str, Any]], *, backup_at: datetime) -> None:
    """Nothing is destroyed here, so that every hold is in place first. The caller has the hold lock."""
    now = clock.now()
    for entry in sorted(map(_ENTRY.validate_python, entries), key=lambda entry: entry.at):
        # A restore pauses routine destruction, and what was deleted must not wait for that to end.
        if isinstance(entry, _Deletion):
            deleted = Record.objects.filter(folder=entry.folder, kind__in=entry.kinds, created_at__lte=entry.at)
            discard(deleted, by=None, now=now, cause=Cause.REDACTION)
        elif isinstance(entry, _Revocation):
            Token.objects.filter(pk__in=entry.tokens, revoked_at=None).update(revoked_at=entry.at)
        elif entry.type == "records.deleted":
            discard(Record.objects.filter(pk__in=entry.records), by=None, now=now, cause=Cause.REDACTION)
        elif isinstance(entry, _Redaction):
            erase_records(entry.records, by=None, now=now)
        elif isinstance(entry, _Request):
            if entry.type == "subject.unrestricted":
                _lift(entry, now)
            elif not PrivacyRequest.objects.filter(pk=entry.request, executed_at__isnull=False).exists():
                _execute(entry, backup_at, now)
        elif entry.type == "hold.placed":
            _place(entry, now)
        elif Hold.objects.filter(pk=entry.hold).exists():
            release_hold(hold_id=entry.hold, reason=LOST, by=None)


def _execute(entry: _Request, backup_at: datetime, now: datetime) -> None:
    erasing = entry.type == "subject.erased"
    rows = _rows(entry, backup_at, erasing=erasing)
    living = Subject.objects.filter(pk__in=rows, erased_at=None)
    living.filter(restricted_at=None).update(restricted_at=entry.at)
    if erasing:
        living.update(erased_at=entry.at)
    untagged = Folder.objects.filter(pk__in=entry.folders).exclude(subjects__overlap=rows)
    folders = list(untagged)
    for folder in folders:
        folder.subjects = sorted([*folder.subjects, rows[-1]])
        folder.save(update_fields=["subjects"])
    tag(lineage.kin(records=entry.records, folders=[folder.pk for folder in folders]), rows[-1:])

    request = PrivacyRequest.objects.filter(pk=entry.request).first() or _lost_request(entry, rows, now)
    request.kind = RequestKind.ERASURE if erasing else RequestKind.RESTRICTION
    request.subjects = sorted({*request.subjects, *rows})
    request.status, request.executed_at, request.finished_at = RequestStatus.RUNNING, entry.at, None
    request.records = records_about(request).count()
    request.save()
    journal.append(request.pk, "request.replayed", by=None, at=now, about=request.pk)


def _rows(entry: _Request, backup_at: datetime, *, erasing: bool) -> list[int]:
    """The subject's rows. One that the backup lacks is made, since it is what remembers the request."""
    found = Subject.objects.filter(key__in=[key for _, key in entry.subjects])
    if entry.at <= backup_at:
        # Any other row with their key is from when they came back.
        found = found.filter(Q(*(Q(pk=id, key=key) for id, key in entry.subjects), _connector=Q.OR))
    rows = list(found.order_by("pk").values_list("pk", flat=True))
    id, key = max(entry.subjects)
    if rows and (erasing or found.filter(erased_at=None).exists()):
        return rows
    if not erasing and (living := Subject.objects.filter(key=key, erased_at=None).first()):
        return [*rows, living.pk]
    number = None if Subject.objects.filter(pk=id).exists() else id
    made = Subject.objects.create(pk=number, key=key, restricted_at=entry.at, erased_at=entry.at if erasing else None)
    return [*rows, made.pk]


def _lost_request(entry: _Request, rows: list[int], now: datetime) -> PrivacyRequest:
    folder = Folder.objects.create(id=entry.request, kind="request", subjects=rows[-1:])
    return PrivacyRequest(
        id=folder.pk,
        folder=folder,
        record=Writer(folder, None, now).keep_paper("request", {"subject": "", "note": LOST}),
        subjects=rows,
        regime=Regime.GDPR,
        opened_at=entry.at,
        received_at=entry.at,
        verified_at=entry.at,
        due_at=deadlines.due_at(Regime.GDPR, received_at=entry.at),
    )


def _lift(entry: _Request, now: datetime) -> None:
    """The ledger has an entry only for the lift that left no restriction in force."""
    living = Subject.objects.filter(key__in=[key for _, key in entry.subjects], erased_at=None)
    rows = list(living.values_list("pk", flat=True))
    for request in _restrictions(rows).filter(executed_at__lte=entry.at):
        request.lifted_at = entry.at
        if not request.finished_at:
            finish(request, RequestStatus.DONE, now=now)
        request.save()
    if not _restrictions(rows).exists() and living.exclude(restricted_at=None).update(restricted_at=None):
        destroying.end_obstacle(Obstacle.RESTRICTION)
        theirs = Record.objects.filter(subjects__overlap=rows, destroyed_at=None, restricted_at=None, sentence=None)
        notify(theirs.filter(~about_a_restricted_subject()), "unrestricted", now=now)


def _restrictions(rows: list[int]) -> QuerySet[PrivacyRequest]:
    theirs = PrivacyRequest.objects.filter(kind=RequestKind.RESTRICTION, subjects__overlap=rows)
    return theirs.filter(executed_at__isnull=False, lifted_at=None)


def _place(entry: _Hold, now: datetime) -> None:
    case = Folder.objects.filter(pk=entry.case).first() if entry.case else None
    retention_class = RetentionClass.objects.filter(code=entry.retention_class or "").first()
    if Hold.objects.filter(pk=entry.hold).exists() or not (case or retention_class or entry.subject_keys):
        return
    if entry.subject_keys and not Subject.objects.filter(key__in=entry.subject_keys).exists():
        # Otherwise they could later be enrolled under a key that the hold has no hash for.
        Subject.objects.create(key=entry.subject_keys[0])
    folder = Folder.objects.create(id=entry.hold, kind="hold")
    hold = Hold.objects.create(
        id=folder.pk,
        folder=folder,
        record=Writer(folder, None, now).keep_paper("hold", {"reason": LOST, "subject": None}),
        case=case,
        subject_keys=entry.subject_keys,
        retention_class=retention_class,
        placed_at=entry.at,
    )
    journal.append(hold.pk, "hold.placed", by=None, at=now, about=hold.pk, record=hold.record)
    if case:
        journal.append(case.pk, "hold.placed", by=None, at=now, about=hold.pk)
