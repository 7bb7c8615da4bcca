"""Sources across cases. A reader learns of one only through a case that cites it, in a record that they may read."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, F, Func, OuterRef, Q, QuerySet, Subquery, TextField, Value, Window
from django.db.models.functions import Cast, Concat, RowNumber

from cases.models import Case, Source
from cases.queries.sources import cited_in, fields_of, is_unanswered, uri_keys, version_keys
from cases.rules.vocabulary import CaseStatus
from core.rules.roles import Role
from core.rules.types import Reply
from retention.models import Lookup, Record
from retention.queries import reads
from retention.queries.access import Reader
from retention.queries.dates import unexpired

MAX_CASES_SHOWN = 10
# For `page_of`: the latest change first.
ORDER = "-position"


class CitingCase(Reply):
    id: UUID
    number: int
    status: CaseStatus
    version: str | None
    """The version that it cites. Null for a target that no checkpoint has cited."""
    differs: bool
    """It cites another version than the current one."""


class ListedSource(Reply):
    id: UUID
    uri: str
    version: str | None
    """The current version. Null if none is known, or if its text has expired or is not for this reader."""
    declared_by: str | None
    read_from: str | None
    """The destination whose connector last confirmed it, if it was not an actor."""
    changed_at: datetime | None
    confirmed_at: datetime | None
    unconfirmed: bool
    """Its connector's last read gave no answer."""
    cases: list[CitingCase]
    """Up to 10 of those that you may read: open ones first, then the newest."""
    case_count: int


def find(reader: Reader, uri: str | None = None) -> QuerySet[Source]:
    """The sources that `reader` may know of. A feeder, which reads no case, may also ask after a URI that it names."""
    sources = Source.objects.filter(uri__in=uri_keys(uri)) if uri else Source.objects.all()
    if not (uri and reader.by.has(Role.SOURCE)):
        cited = _citations(reader).filter(Q(key__in=uri_keys(uri)) if uri else Q(key=OuterRef("uri")))
        # Given `Exists`, PostgreSQL may read every case's citations first.
        sources = sources.alias(citation=Subquery(cited.values("pk")[:1])).filter(citation__isnull=False)
    changed = Func(F("changed_at"), Value("YYYYMMDDHH24MISSUS"), function="to_char", output_field=TextField())
    return sources.select_related("declared_by").annotate(position=Concat(changed, Cast("pk", TextField())))


def cases_citing(reader: Reader, uri: str) -> QuerySet[Case]:
    return Case.objects.filter(pk__in=_citations(reader).filter(key__in=uri_keys(uri)).values("folder"))


def describe(sources: Sequence[Source], reader: Reader, uri: str | None = None) -> list[ListedSource]:
    """Describe sources from `find`, which was given the same `uri`."""
    owners = {key: source.pk for source in sources for key in (uri_keys(uri) if uri else [source.uri])}
    citations = _citations(reader).filter(key__in=owners)
    counts = dict(citations.values_list("key").annotate(Count("folder", distinct=True)))
    # A case can cite a source twice: as its target, and in a checkpoint.
    first = Window(RowNumber(), partition_by="key", order_by=["-folder__case__ended_at", "-folder__case__number"])
    shown = list(citations.annotate(rank=first).filter(rank__lte=2 * MAX_CASES_SHOWN).select_related("folder__case"))
    uris, versions = _cited_text(shown, reader)
    cases: dict[UUID, dict[Case, str | None]] = defaultdict(dict)
    for each in sorted(shown, key=lambda each: (each.folder.case.status != CaseStatus.OPEN, -each.folder.case.number)):
        cases[owners[each.key]][each.folder.case] = versions.get((each.folder_id, each.key))
    texts = _declared_text(sources, reader, cited=set(cases))
    return [
        _describe(
            source,
            name,
            texts.get(source.pk),
            cases[source.pk],
            count=max(counts.get(key, 0) for key in [*uri_keys(name), source.uri]),
        )
        for source in sources
        if (name := uri or uris.get(source.uri))
    ]


def _citations(reader: Reader) -> QuerySet[Lookup]:
    """The lookups of the records that say what each case cites now."""
    standing = Q(record=F("folder__case__citing")) | Q(record=F("folder__case__task"))
    return Lookup.objects.filter(standing, Exists(reader.readable().filter(pk=OuterRef("record"))))


def _cited_text(citations: Sequence[Lookup], reader: Reader) -> tuple[dict[str, str], dict[tuple[UUID, str], str]]:
    """The URI behind each hash, and the version that each case cites of it."""
    uris: dict[str, str] = {}
    versions: dict[tuple[UUID, str], str] = {}
    for reading in reader.read_as_written(each.record_id for each in citations).values():
        record = None if reading.withheld else reading.record
        if isinstance(target := fields_of(record).get("target"), str):
            uris |= dict.fromkeys(uri_keys(target), target)
        for cited in cited_in(record):
            for key in uri_keys(cited.uri):
                uris[key], versions[reading.record.folder_id, key] = cited.uri, cited.version
    return uris, versions


def _declared_text(sources: Sequence[Source], reader: Reader, *, cited: set[UUID]) -> dict[UUID, str]:
    """The current versions that `reader` may see: those of sources that their cases cite, and those they declared."""
    allowed = [source.pk for source in sources if source.pk in cited or source.declared_by == reader.by]
    records = Record.objects.filter(
        unexpired(reader.now),
        Q(folder__in=allowed) | Q(author=reader.by),
        pk__in=[source.record_id for source in sources if source.record_id],
        destroyed_at=None,
        restricted_at=None,
    )
    reads.note(reader.by, [record.pk for record in records], reader.now)
    return {record.folder_id: version for record in records if (version := fields_of(record).get("version"))}


def _describe(
    source: Source, uri: str, version: str | None, cases: dict[Case, str | None], *, count: int
) -> ListedSource:
    declared = source.generation > 0
    matching = {cited for cited in cases.values() if cited and source.version in version_keys(uri, cited)}
    return ListedSource(
        id=source.pk,
        uri=uri,
        version=next(iter(matching), version),
        declared_by=source.declared_by.name if source.declared_by else None,
        read_from=source.read_from or None,
        changed_at=source.changed_at if declared else None,
        confirmed_at=source.confirmed_at if declared else None,
        unconfirmed=is_unanswered(source),
        cases=[
            CitingCase(
                id=case.pk,
                number=case.number,
                status=case.status,
                version=cited,
                differs=declared and cited is not None and cited not in matching,
            )
            for case, cited in list(cases.items())[:MAX_CASES_SHOWN]
        ],
        case_count=count,
    )
