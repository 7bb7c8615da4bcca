"""Saying whom records are about."""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import QuerySet

from core import keys
from core.errors import Erased
from core.rules.names import normalise
from core.transactions import lock_names
from retention.models import Folder, Record, Subject
from retention.queries import lineage
from retention.queries.changes import seal_on

_TAG = """
WITH tagged AS (
    UPDATE retention_record SET subjects = ARRAY(SELECT DISTINCT unnest(subjects || %s::bigint[]) ORDER BY 1)
    WHERE id IN ({}) AND NOT subjects @> %s::bigint[]
    RETURNING folder_id
), others AS (
    UPDATE retention_folder SET other_subjects = ARRAY(SELECT DISTINCT unnest(other_subjects || %s::bigint[]))
    WHERE id IN (SELECT folder_id FROM tagged) AND NOT subjects @> %s::bigint[]
)
SELECT count(*) FROM tagged
"""


def subject_keys(identifier: str) -> list[str]:
    scheme, colon, value = normalise(identifier).partition(":")
    return keys.pseudonyms("subject", f"{scheme.strip()}{colon}{value.strip()}")


def enrol(identifiers: Iterable[str]) -> list[int]:
    """The rows for these subjects, made if need be, and locked against restriction until the transaction ends."""
    wanted = sorted(subject_keys(identifier) for identifier in identifiers)
    if not wanted:
        return []
    living = Subject.objects.filter(key__in=[key for variants in wanted for key in variants], erased_at=None)
    known = dict(living.values_list("key", "id"))
    if missing := [variants for variants in wanted if known.keys().isdisjoint(variants)]:
        _add(missing)
        known = dict(living.values_list("key", "id"))
    subjects = sorted(known.values())
    if any(known.keys().isdisjoint(variants) for variants in wanted) or seal_on(subjects, lock=True).restricted:
        raise Erased("A subject named here is restricted or being erased, so nothing new may be kept about them.")
    return subjects


def add_to_folder(folder: Folder, identifiers: Sequence[str]) -> None:
    """The folder's records are about these subjects too, and so is all that was derived from them."""
    new = sorted(set(enrol(identifiers)) - set(folder.subjects))
    if not new:
        return
    folder.subjects = sorted([*folder.subjects, *new])
    folder.save(update_fields=["subjects"])
    tag(lineage.kin(folders=[folder.pk]), new)


def tag(records: QuerySet[Record], subjects: list[int]) -> None:
    chosen, parameters = records.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        # A record being derived holds its parents, so it commits first; the next pass then finds it.
        while cursor.execute(_TAG.format(chosen), [subjects, *parameters, *[subjects] * 3]) and cursor.fetchone()[0]:
            pass


def rows_of(identifier: str) -> list[int]:
    """For privacy staff: every row that this person has had, restricted or not. The last is the living one."""
    variants = subject_keys(identifier)
    rows = Subject.objects.filter(key__in=variants)
    if not rows.filter(erased_at=None).exists():
        _add([variants])
    return list(rows.order_by("pk").values_list("pk", flat=True))


def _add(people: list[list[str]]) -> None:
    """All of a person's rows have one hash, whichever key is in use: holds and requests find the rows by it."""
    earlier: set[str] = set()
    if spellings := [key for variants in people if len(variants) > 1 for key in variants]:
        lock_names(spellings)
        earlier = set(Subject.objects.filter(key__in=spellings).values_list("key", flat=True))
    rows = [Subject(key=next(filter(earlier.__contains__, variants), variants[0])) for variants in people]
    Subject.objects.bulk_create(rows, ignore_conflicts=True)
