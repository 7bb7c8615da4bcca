"""Records that mention a person, though nobody tagged them with that person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from retention.models import Record
from retention.queries import discovery
from retention.queries.lookups import having, terms_in
from retention.queries.requests import mentioning, without_papers
from retention.queries.subjects import parse
from retention.rules import spellings

# How many of the word search's matches are read, to see whether they hold an identifier or only its words.
MAX_READ = 2000


@dataclass(frozen=True)
class Mentions:
    # The records that surely hold one of the person's identifiers.
    certain: list[UUID]
    # Those, and others that have all the words of one.
    possible: QuerySet[Record]
    # How many records could hold one unnoticed: discovery has yet to scan them, or they were past `MAX_READ`.
    unscanned: int


def of(identifiers: Sequence[str], *, beyond: QuerySet[Record]) -> Mentions:
    """Discovery finds any spelling, also in threads. The word search finds any kind of identifier, with no delay."""
    texts = {text for each in identifiers for text in spellings.search_texts(parse(each))}
    discovered = list(_outside(discovery.mentioning(identifiers), beyond).values_list("pk", flat=True))
    worded = with_words(texts, beyond=beyond).exclude(pk__any=discovered)
    read = list(worded.order_by("-created_at", "pk").values_list("pk", flat=True)[:MAX_READ])
    unread = worded.count() - MAX_READ if len(read) == MAX_READ else 0
    return Mentions(
        certain=sorted({*discovered, *mentioning(identifiers, Record.objects.filter(pk__any=read))}),
        possible=Record.objects.filter(pk__any=[*discovered, *read]),
        unscanned=_outside(discovery.unscanned(), beyond).count() + unread,
    )


def with_words(texts: Iterable[str], *, beyond: QuerySet[Record]) -> QuerySet[Record]:
    """Records that hold every word of any of `texts`."""
    searches = [Q(*map(having, terms)) for terms in sorted({tuple(terms_in(each)) for each in texts}) if terms]
    if not searches:
        return Record.objects.none()
    return _outside(Record.objects.filter(Q(*searches, _connector=Q.OR)), beyond)


def _outside(records: QuerySet[Record], taken: QuerySet[Record]) -> QuerySet[Record]:
    """Restricted and expired ones count, since an erasure must reach them too."""
    return without_papers(records.filter(~Exists(taken.filter(pk=OuterRef("pk"))), destroyed_at=None))
