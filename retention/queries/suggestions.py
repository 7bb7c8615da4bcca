"""Identifiers that occur with a person's, and may be theirs too. A case can be about two people, so staff decide."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db.models import Case, Count, Q, QuerySet, When

from core.rules.types import Reply
from retention.models import Record, Subject
from retention.queries import discovery
from retention.queries.access import Reader
from retention.queries.requests import TASK, about
from retention.queries.subjects import covered_by_keys, hashes_of, keys_to_hold, rows_with
from retention.rules.mentions import MentionKind

MAX_SUGGESTED = 20
# How much is read for identifiers: the tasks of the person's cases, then their newest records.
MAX_RECORDS, MAX_BYTES = 300, 500_000


class Suggestion(Reply):
    id: UUID
    subject: str | None
    """Null if it is a tag that no record spells out."""
    tagged: bool
    """Whether it is a tag in their cases. If not, it is only written in their records."""
    together: int
    """In how many cases it occurs with one of their identifiers."""
    records: int
    """How many more records are tagged with it."""
    example: UUID
    """A record that has it."""


@dataclass(frozen=True)
class Suggested:
    shown: Suggestion
    # Its living subject, if it has one.
    row: int | None


@dataclass
class _Seen:
    """What is known of one identifier."""

    subject: str | None = None
    row: int | None = None
    tagged: bool = False
    # For each case that it occurs in, a record that has it.
    examples: dict[UUID, UUID] = field(default_factory=dict)


def for_person(
    identifiers: Sequence[str],
    rows: Sequence[int],
    reader: Reader,
    *,
    scope: UUID,
    known: Collection[int] = (),
    dismissed: Collection[UUID] = (),
) -> list[Suggested]:
    """The commonest first, leaving out the rows in `known`. Each one's `id` is the same whenever `scope` is."""
    own = {key for each in identifiers for key in hashes_of(each).exact}
    settled = {*rows, *known}
    seen = {
        id: each
        for key, each in _occurring_with(rows, reader).items()
        if key not in own and each.row not in settled and (id := uuid5(scope, key)) not in dismissed
    }
    ranked = sorted(seen, key=lambda id: (not seen[id].tagged, -len(seen[id].examples), seen[id].subject or "", id))
    chosen = {id: seen[id] for id in ranked[:MAX_SUGGESTED]}
    theirs_alone = about([each.row for each in chosen.values() if each.row]).exclude(subjects__overlap=rows)
    more = list(theirs_alone.order_by().values_list("subjects").annotate(Count("pk")))
    found = [
        Suggested(
            Suggestion(
                id=id,
                subject=each.subject,
                tagged=each.tagged,
                together=len(each.examples),
                records=sum(count for subjects, count in more if each.row in subjects),
                example=next(iter(each.examples.values())),
            ),
            each.row,
        )
        for id, each in chosen.items()
    ]
    # An identifier is content, so the record that gave it goes in the read log.
    reader.read_many(each.shown.example for each in found if each.shown.subject)
    return found


def for_hold(identifiers: Sequence[str], reader: Reader) -> list[Suggestion]:
    """Those that can be typed into a hold. It covers similar identifiers already."""
    if not identifiers:
        return []
    rows = covered_by_keys(keys_to_hold(*identifiers))
    suggested = for_person(identifiers, rows, reader, scope=NAMESPACE_OID)
    return [each.shown for each in suggested if each.shown.subject]


def _occurring_with(rows: Sequence[int], reader: Reader) -> dict[str, _Seen]:
    """By key. What a record only inherits does not count: a digest of a hundred cases links nobody."""
    direct = about(rows).filter(Q(folder__subjects__overlap=rows) | Q(named__overlap=rows))
    beside = Record.objects.filter(folder__in=direct.values("folder"), destroyed_at=None)
    tags: dict[int, dict[UUID, UUID]] = defaultdict(dict)
    firsts = beside.order_by("folder", "named", "created_at").distinct("folder", "named")
    for id, case, of_case, named in firsts.values_list("pk", "folder", "folder__subjects", "named"):
        for row in (*(named or ()), *of_case):
            tags[row].setdefault(case, id)

    written = list(_written_in(direct, reader))
    hashes = {identifier: hashes_of(identifier).exact for identifier in {each[0] for each in written}}
    spelt = rows_with(key for exact in hashes.values() for key in exact)
    rows = [*spelt.values_list("pk", flat=True), *tags]
    living = Subject.objects.filter(pk__any=rows, erased_at=None, merged=False)
    seen = {row.key: _Seen(row=row.pk, tagged=row.pk in tags, examples=tags.get(row.pk, {})) for row in living}
    aliases = {row.alias: row.key for row in living}
    for identifier, record in written:
        keys = [aliases.get(key, key) for key in hashes[identifier]]
        each = seen.setdefault(next(filter(seen.__contains__, keys), keys[0]), _Seen())
        if not each.subject:
            # First, so that the example is one that spells it out.
            each.examples.pop(record.folder_id, None)
            each.subject, each.examples = identifier, {record.folder_id: record.pk, **each.examples}
        each.examples.setdefault(record.folder_id, record.pk)
    return {key: each for key, each in seen.items() if each.examples}


def _written_in(records: QuerySet[Record], reader: Reader) -> Iterator[tuple[str, Record]]:
    """A card's number is never suggested, since the request would then have to keep a copy of it."""
    order = (Case(When(kind=TASK, then=0), default=1), "-created_at", "pk")
    fitting = records.exclude(kind="embedding").filter(size__lte=MAX_BYTES // 5).order_by(*order)
    sizes = dict(fitting.values_list("pk", "size")[:MAX_RECORDS])
    ids = [id for id, total in zip(sizes, accumulate(sizes.values()), strict=True) if total <= MAX_BYTES]
    readings = replace(reader, logged=False).read_all(Record.objects.filter(pk__any=ids).order_by(*order))
    for id, reading in readings.items():
        listed = readings.texts(id, "subjects") if reading.record.kind == TASK else []
        certain = (each for each in discovery.found_in(reading.content) if each.certain)
        found = (each.identifier for each in certain if each.kind != MentionKind.CARD)
        yield from ((identifier, reading.record) for identifier in (*listed, *found))
