"""What cases are called in a list."""

from collections.abc import Collection
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef

from cases.models import Case
from cases.rules.threads import default_objective, opening_words
from retention.models import Record
from retention.queries.access import Reader, Readings
from retention.rules.vocabulary import GRAPH_KINDS

# A thread's first message is looked for in this many of its first records.
FIRST_RECORDS, MAX_BYTES = 6, 16 * 1024


def case_titles(cases: Collection[Case], tasks: Readings, reader: Reader) -> dict[UUID, str | None]:
    """Each case's objective or, for a thread, what its person first said.

    That is read from the thread's own records and never copied, so it expires and is erased with them.
    """
    titles = {case.pk: tasks.text(case.task_id, "objective") for case in cases}
    threads = [
        case.pk for case in cases if titles[case.pk] == default_objective(tasks.text(case.task_id, "reference") or "")
    ]
    if not threads:
        return titles
    kept = Record.objects.filter(folder=OuterRef("folder"), kind__in=GRAPH_KINDS, destroyed_at=None)
    first = ArraySubquery(kept.filter(size__lte=MAX_BYTES).order_by("created_at", "pk").values("pk")[:FIRST_RECORDS])
    ids = dict(Case.objects.filter(pk__in=threads).annotate(first=first).values_list("pk", "first"))
    records = reader.read_as_written(id for each in ids.values() for id in each)
    for case_id, own in ids.items():
        said = (opening_words(records[id].content) for id in own if id in records)
        titles[case_id] = next(filter(None, said), titles[case_id])
    return titles
