"""Saying which version of a source is current. Cases find out when the gate next runs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from cases.actions.locking import LockedCase
from cases.models import Case, Source
from cases.queries.sources import known_sources, uri_keys, version_keys
from cases.rules.vocabulary import CaseStatus
from core.db import prepared
from core.db.transactions import action, call_out_first, lock_names
from core.models import Actor
from core.rules.roles import Role
from retention.actions.bulk import discard
from retention.actions.expiry_dates import expire
from retention.actions.store import Writer
from retention.models import Folder, Lookup, Record
from retention.rules.vocabulary import Cause

MAX_EARLIER_VERSIONS = 20
# No case's closing ends the text of a version, and no case may ever cite it.
VERSION_KEPT_FOR = timedelta(days=30)


@dataclass(frozen=True)
class SourceReader:
    """What reads sources for a resume. The connectors are in a higher app, which registers this."""

    # Has a row if any connector reads sources.
    connectors: Callable[[], QuerySet[Any]]
    # The call that reads a case's sources, or None if none is due.
    plan: Callable[[Case, datetime], Callable[[], object] | None]


_reader: SourceReader


def register_reader(reader: SourceReader) -> None:
    global _reader
    _reader = reader


@action
def declare_version(
    *, uri: str, version: str, by: Actor | None, read_from: str = "", as_of: datetime | None = None
) -> Source:
    """Record a source's current version. With no `by`, the connector of `read_from` read it, beginning at `as_of`."""
    if by:
        by.require(Role.SOURCE)
    uris, versions = uri_keys(uri), version_keys(uri, version)
    now = lock_names(uris)
    rows = Source.objects.filter(uri__in=uris).select_related("record").select_for_update(of=["self"], no_key=True)
    source = rows.first() or Source(uri=_most_cited(uris), generation=0)
    if as_of and source.generation and as_of < source.confirmed_at:
        return source
    if changed := source.version not in versions:
        source.earlier_versions = list(filter(None, [source.version, *source.earlier_versions]))[:MAX_EARLIER_VERSIONS]
        source.generation, source.changed_at = source.generation + 1, now
    if changed or not (source.record and source.record.expires_at and source.record.expires_at > now):
        source.record = _keep_version(source, version, by, now)
    source.version, source.confirmed_at = versions[0], as_of or now
    source.declared_by, source.read_from = by, read_from
    source.save()
    return source


@action
def mark_unanswered(uris: Collection[str], *, as_of: datetime) -> None:
    """Record that a read of these sources, begun at `as_of`, gave no version. They are unconfirmed until one does."""
    lock_names(key for uri in uris for key in uri_keys(uri))
    known = known_sources(set(uris))
    rows = Source.objects.filter(pk__in=[source.pk for source in known.values()])
    rows.exclude(unanswered_at__gt=as_of).update(unanswered_at=as_of)
    Source.objects.bulk_create(
        Source(uri=_most_cited(uri_keys(uri)), generation=0, changed_at=as_of, confirmed_at=as_of, unanswered_at=as_of)
        for uri in uris
        if uri not in known
    )


def forget_uncited(uris: list[str], *, now: datetime) -> None:
    """After an erasure, delete the sources with these hashes that nothing cites any more, and erase their versions."""
    uncited = Source.objects.filter(~Exists(Lookup.objects.filter(key=OuterRef("uri"))), uri__in=uris)
    if ids := list(uncited.order_by("pk").select_for_update().values_list("pk", flat=True)):
        discard(Record.objects.filter(folder__in=ids), by=None, now=now, cause=Cause.ERASURE)
        Source.objects.filter(pk__in=ids).delete()


def queue_read(locked: LockedCase) -> None:
    """Ask whichever connectors know the case's sources to read their versions."""
    if locked.case.sources_due_at is None or locked.case.sources_due_at > locked.now:
        locked.change(sources_due_at=locked.now)


def lock_to_resume(case_id: UUID) -> bool:
    """Lock a case's row, and say whether any connector reads sources. It is one statement, as every resume runs it."""
    return bool(_locked_case.first(case_id))


def read_sources_first(locked: LockedCase) -> None:
    """If connectors are due to read the case's sources, give up the lock, let them, and start the action again."""
    case = locked.case
    if case.status == CaseStatus.OPEN and case.sources_due_at:
        call_out_first(lambda: _reader.plan(case, locked.now))


@prepared.Query
def _locked_case(case_id: UUID) -> QuerySet[Case, bool]:
    row = Case.objects.filter(pk=case_id).select_for_update(no_key=True)
    return row.annotate(can_read=Exists(_reader.connectors())).values_list("can_read", flat=True)


def _keep_version(source: Source, version: str, by: Actor | None, now: datetime) -> Record | None:
    """Keep a version's text, in place of the last, in a folder of the source's own."""
    if source.record_id:
        expire([source.record_id], now=now)
    folder, _ = Folder.objects.get_or_create(id=source.pk, kind="source")
    return Writer(folder, by, now).keep_evidence("source_version", {"version": version}, until=now + VERSION_KEPT_FOR)


def _most_cited(uris: list[str]) -> str:
    """The hash that most citations have. A source is deleted once none cites its hash, and old ones lack new keys'."""
    return max(uris, key=lambda uri: Lookup.objects.filter(key=uri).count()) if len(uris) > 1 else uris[0]
