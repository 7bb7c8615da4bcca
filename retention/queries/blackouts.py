"""The black-outs in a request's package, and its records as they read under them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from uuid import UUID

from core.rules.types import Reply
from retention.models import PrivacyRequest, Record
from retention.queries.access import Reader, Reading
from retention.rules import blackouts
from retention.rules.blackouts import Span
from retention.rules.vocabulary import Withheld


class BlackoutView(Reply):
    id: UUID
    words: str | None
    """Null once the record that they were found in can no longer be read."""
    reason: str | None
    records: int
    """How many records it covers, counting all versions of one as one."""


@dataclass(frozen=True)
class Delivered(Reading):
    """A record as a package gives it."""

    spans: tuple[Span, ...] = ()

    @property
    def content(self) -> Any:
        return None if self.withheld else blackouts.hide(self.spans, self.record.content)


def listed(request: PrivacyRequest, reader: Reader) -> list[BlackoutView]:
    rows = list(request.blackouts.order_by("record__created_at", "pk"))
    papers = reader.read_as_written(row.record_id for row in rows)
    words = _words([papers.fields(row.record_id) for row in rows], reader)
    return [
        BlackoutView(id=row.pk, words=each, reason=papers.text(row.record_id, "reason"), records=len(row.covers))
        for row, each in zip(rows, words, strict=True)
    ]


def delivered(request: PrivacyRequest, readings: Iterable[Reading], reader: Reader) -> list[Delivered]:
    """The records under their black-outs. A record whose black-out is lost gives none."""
    found, reader = [Delivered(each.record, each.withheld) for each in readings], replace(reader, logged=False)
    firsts = [first_version(each.record) for each in found]
    rows = list(request.blackouts.filter(covers__overlap=firsts))
    papers = reader.read_as_written(row.record_id for row in rows)
    for row in rows:
        covered = set(row.covers)
        for place, each in enumerate(found):
            if firsts[place] in covered and not each.withheld:
                spans = _spans(papers.fields(row.record_id), each.record, reader)
                lost = Withheld.RESTRICTED if spans is None else None
                found[place] = Delivered(each.record, lost, (*each.spans, *(spans or ())))
    return found


def first_version(record: Record) -> UUID:
    return record.series or record.pk


def _spans(paper: dict[str, Any], record: Record, reader: Reader) -> list[Span] | None:
    """None if that cannot be told. A version that came after the black-out is searched for the same words."""
    if (seen := paper.get("spans", {}).get(str(record.pk))) is not None:
        return [(number, start, end) for number, start, end in seen]
    [words] = _words([paper], reader)
    return blackouts.find(blackouts.pattern_of(words), record.content) if words else None


def _words(papers: list[dict[str, Any]], reader: Reader) -> list[str | None]:
    """A black-out keeps no copy of its words, so they are read from one of the first records that had them."""
    places = [{UUID(id): spans[0] for id, spans in islice(paper.get("spans", {}).items(), 3)} for paper in papers]
    read = reader.read_as_written(id for each in places for id in each)
    return [
        next((blackouts.words_at(span, read[id].content) for id, span in each.items() if not read[id].withheld), None)
        for each in places
    ]
