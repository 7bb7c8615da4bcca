"""Repeating the ledger's entries on a restored database. One that the database already reflects changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from core import journal
from core.db import clock
from core.errors import Invalid
from core.models import Token
from retention.actions import restrictions
from retention.actions.bulk import discard
from retention.actions.holds import create_hold, release_hold
from retention.actions.lost_requests import LOST, lost_request
from retention.actions.requests import finish
from retention.actions.store import Writer
from retention.actions.subjects import tag, untag
from retention.actions.versions import erase_records
from retention.models import Folder, Hold, PrivacyRequest, Record, RetentionClass, Subject
from retention.queries import lineage
from retention.queries.requests import about, restrictions_in_force
from retention.queries.subjects import main_rows, rows_with
from retention.rules.vocabulary import Cause, RequestKind, RequestStatus


class _Request(BaseModel):
    type: Literal["subject.erased", "subject.restricted", "subject.unrestricted"]
    at: AwareDatetime
    request: UUID
    subjects: Annotated[list[tuple[int, str]], Field(min_length=1)]
    folders: list[UUID] = []
    records: list[UUID] = []
    # Each subject's family by its number. One that is not listed has `family`.
    families: list[tuple[int, str]] = []
    family: str = ""
    # Records that those folders and records lead to, but that are not about the subject.
    spared: list[UUID] = []
    undecided_subjects: list[str] = []
    undecided_records: list[UUID] = []
    # It comes of what staff decided after the request had run.
    follow_up: bool = False
    # Of a lift: other restrictions on some of these subjects stayed in force.
    others_remain: bool = False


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
    # The same keys, by the identifier that they are of.
    identifiers: list[list[str]] = []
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
            elif not _is_reflected(entry):
                _execute(entry, backup_at, now)
        elif entry.type == "hold.placed":
            _place(entry, now)
        elif Hold.objects.filter(pk=entry.hold).exists():
            release_hold(hold_id=entry.hold, reason=LOST, by=None)


def _is_reflected(entry: _Request) -> bool:
    executed = PrivacyRequest.objects.filter(pk=entry.request, executed_at__isnull=False)
    return (executed.exclude(finished_at=None) if entry.follow_up else executed).exists()


def _execute(entry: _Request, backup_at: datetime, now: datetime) -> None:
    erasing = entry.type == "subject.erased"
    rows = sorted({row for part in _by_identifier(entry) for row in _rows(part, backup_at, erasing=erasing)})
    # The entry does not say which identifier each tag had, and a hold may name any one of them.
    main = main_rows(rows)
    folders = list(Folder.objects.filter(pk__in=entry.folders).exclude(subjects__overlap=rows))
    for folder in folders:
        folder.subjects = sorted([*folder.subjects, *main])
        folder.save(update_fields=["subjects"])
    tag(lineage.kin(records=entry.records, folders=[folder.pk for folder in folders]), main)
    untag(Record.objects.filter(pk__any=entry.spared), rows)

    request = PrivacyRequest.objects.filter(pk=entry.request).first()
    request = request or lost_request(entry.request, rows, executed_at=entry.at, now=now)
    # An objection may have been widened to every use since the backup.
    request.purposes = []
    request.kind = request.kind or (RequestKind.ERASURE if erasing else RequestKind.RESTRICTION)
    request.subjects, request.records = rows, max(request.records, about(rows).count())
    request.status, request.executed_at = RequestStatus.RUNNING, request.executed_at or entry.at
    undecided = rows_with(entry.undecided_subjects).filter(erased_at=None).exclude(pk__in=rows)
    request.undecided_subjects = list(undecided.values_list("pk", flat=True))
    request.undecided_records = list(
        Record.objects.filter(pk__any=entry.undecided_records).values_list("pk", flat=True)
    )
    request.finished_at = None
    request.save()
    restrictions.restrict(rows, erasing=erasing, at=entry.at, now=now)
    journal.append(request.pk, "request.replayed", by=None, at=now, about=request.pk)


def _by_identifier(entry: _Request) -> list[_Request]:
    """The entry as it would be for each of the person's identifiers alone."""
    families, parts = dict(entry.families), defaultdict(list)
    for id, key in entry.subjects:
        parts[families.get(id, entry.family)].append((id, key))
    return [entry.model_copy(update={"family": family, "subjects": rows}) for family, rows in parts.items()]


def _rows(entry: _Request, backup_at: datetime, *, erasing: bool) -> list[int]:
    """One identifier's rows. One that the backup lacks is made, since it is what remembers the request."""
    found = _with_keys(entry)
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
    erased_at = entry.at if erasing else None
    made = Subject.objects.create(pk=number, key=key, family=entry.family, restricted_at=entry.at, erased_at=erased_at)
    return [*rows, made.pk]


def _with_keys(entry: _Request) -> QuerySet[Subject]:
    keys = [key for _, key in entry.subjects]
    return Subject.objects.filter(Q(key__in=keys) | Q(alias__in=keys))


def _lift(entry: _Request, now: datetime) -> None:
    """A lift that left none in force ends them all, since an older ledger has no entry for the lifts before it."""
    rows = list(_with_keys(entry).values_list("pk", flat=True))
    lifted = Q(pk=entry.request) if entry.others_remain else Q(subjects__overlap=rows, executed_at__lte=entry.at)
    for request in restrictions_in_force().filter(lifted):
        rows = [*rows, *request.subjects]
        request.lifted_at = entry.at
        if not request.finished_at:
            finish(request, RequestStatus.DONE, now=now)
        request.save()
    restrictions.release(rows, now=now)


def _place(entry: _Hold, now: datetime) -> None:
    case = Folder.objects.filter(pk=entry.case).first() if entry.case else None
    retention_class = RetentionClass.objects.filter(code=entry.retention_class or "").first()
    if Hold.objects.filter(pk=entry.hold).exists() or not (case or retention_class or entry.subject_keys):
        return
    for keys in entry.identifiers or [entry.subject_keys]:
        if keys and not rows_with(keys).exists():
            # Otherwise they could later be enrolled under a key that the hold has no hash for.
            Subject.objects.create(key=keys[0])
    writer = Writer(Folder.objects.create(id=entry.hold, kind="hold"), None, now)
    covers = {"case": case, "subject_keys": entry.subject_keys, "retention_class": retention_class}
    create_hold(writer, {"reason": LOST, "subject": None}, placed_at=entry.at, **covers)
