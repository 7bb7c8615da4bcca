"""Finding cases by their words, newest first, in a time that depends little on how many cases there are.

Common words soon fill a page if cases are tried one by one, and a rare one has few entries in the index. The planner
cannot tell which a prefix is, so some cases are sampled. That chooses the way, and never changes the answer.
"""

from collections import defaultdict
from random import Random

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Max, OuterRef, QuerySet, Subquery

from cases.models import Case
from core.db import prepared
from retention.models import Record
from retention.queries.access import Reader
from retention.queries.lookups import having, terms_in

# Words are common if this many have them, of a sample of the newest cases and also of a sample of all.
COMMON, SAMPLE = 3, 40

_FOUND_IN = """
SELECT DISTINCT term, number FROM unnest(%s::uuid[], %s::bigint[]) sampled(folder, number),
LATERAL (SELECT search FROM retention_record WHERE folder_id = folder LIMIT 50) records, unnest(%s::text[]) term
WHERE search @@ term::tsquery
"""


def with_words(cases: QuerySet[Case], text: str, reader: Reader) -> QuerySet[Case]:
    """The cases in which each word of `text` starts a word of some record that this reader may search."""
    if not (terms := terms_in(text)):
        return cases.none()
    if indexed := _to_look_up(terms, cases):
        first, *rest = (Record.objects.filter(having(term)).values("folder") for term in indexed)
        found = Case.objects.filter(folder__any=ArraySubquery(first.intersection(*rest) if rest else first))
        # By number, so that they are tried in the list's order, and no more of them than fill a page.
        cases = cases.filter(number__any=ArraySubquery(found.values("number")))
    own = reader.searchable().filter(folder=OuterRef("folder"))
    for term in terms:
        # Not `Exists`, which the planner may turn into a join of whole tables.
        match = Subquery(own.filter(having(term, by_index=False)).values("pk")[:1])
        cases = cases.alias(match=match).filter(match__isnull=False)
    return cases


def _to_look_up(terms: list[str], cases: QuerySet[Case]) -> list[str]:
    """Which terms to narrow by in the index. None, if enough cases have them all."""
    numbers = range(1, (Case.objects.aggregate(last=Max("number"))["last"] or 0) + 1)
    samples = [set(numbers[-SAMPLE:]), set(Random(0).sample(numbers, min(SAMPLE, len(numbers))))]
    sampled = dict(cases.filter(number__in=set.union(*samples)).values_list("folder", "number"))
    found: dict[str, set[int]] = defaultdict(set)
    for term, number in prepared.rows(_FOUND_IN, [list(sampled), list(sampled.values()), terms]):
        found[term].add(number)
    if all(len(sample.intersection(*(found[term] for term in terms))) >= COMMON for sample in samples):
        return []
    # Of words that no sampled case has, the longest is likely to be the rarest.
    rarest = min(terms, key=lambda term: (len(found[term]), -len(term)))
    return [rarest] if len(found[rarest]) < COMMON else terms
