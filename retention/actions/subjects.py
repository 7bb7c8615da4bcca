"""Creating subjects' rows, and tagging records and folders with them."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db import connection
from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, Value

from core import keyring
from core.db.transactions import lock_names
from core.errors import Conflict, Erased
from retention.models import Folder, Record, Subject
from retention.queries import lineage
from retention.queries.changes import restriction_on
from retention.queries.subjects import Hashes, hashes_of, held_subjects, match, rows_with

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
    """The keys that a row made for this very spelling can have."""
    hashes = hashes_of(identifier)
    return [*hashes.exact, *hashes.folded]


def enrol(identifiers: Iterable[str]) -> list[int]:
    """The rows for these subjects, made if need be, and locked against restriction until the transaction ends."""
    people = [hashes_of(identifier) for identifier in identifiers]
    if not people:
        return []
    living = rows_with(key for person in people for key in person.all).filter(erased_at=None)
    rows = list(living)
    if (missing := _without_a_row(people, rows)) or any(not row.family for row in rows):
        _add(people, missing)
        rows = list(living.all())
    exact = {key for person in people for key in person.exact}
    subjects = sorted(row.pk for row in rows if row.key in exact or row.alias in exact)
    # A restriction covers similar identifiers too. An erasure does not.
    restricted = restriction_on([row.pk for row in rows], lock=True).restricted and (
        restriction_on(subjects).restricted or living.exclude(restricted_at=None).exists()
    )
    if restricted or _without_a_row(people, rows):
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


def remove_from_folder(folder: Folder, subjects: Sequence[int], *, but_not: Sequence[UUID]) -> None:
    """Take these subjects off a folder, and off its records unless one names them or inherits them elsewhere."""
    rows = Subject.objects.filter(pk__in=subjects).order_by("pk").select_for_update(no_key=True)
    reached = lineage.kin(folders=[folder.pk])
    for subject in list(rows.values_list("pk", flat=True)):
        if subject in folder.subjects and subject in held_subjects():
            detail = "A hold covers a subject whom this would take off the case, and the case would escape it."
            raise Conflict(f"{detail} Release it first.", code="held")
        outside = Record.objects.filter(subjects__contains=[subject]).exclude(pk__in=reached.values("pk"))
        own_reason = (
            Q(named__contains=[subject])
            | (Q(folder__subjects__contains=[subject]) & ~Q(folder=folder.pk))
            | Exists(outside.filter(child_edges__child=OuterRef("pk")))
        )
        still = lineage.kin(records=list(reached.filter(own_reason).values_list("pk", flat=True)))
        untag(reached.exclude(pk__in=still.values("pk")).exclude(pk__in=but_not), [subject])
    removed = set(folder.subjects).intersection(subjects)
    folder.subjects = sorted(set(folder.subjects) - removed)
    folder.other_subjects = sorted(removed.union(folder.other_subjects))
    folder.save(update_fields=["subjects", "other_subjects"])


def tag(records: QuerySet[Record], subjects: list[int]) -> None:
    chosen, parameters = records.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        # A record being derived holds its parents, so it commits first; the next pass then finds it.
        while cursor.execute(_TAG.format(chosen), [subjects, *parameters, *[subjects] * 3]) and cursor.fetchone()[0]:
            pass


def untag(records: QuerySet[Record], subjects: Sequence[int]) -> None:
    """Take these subjects off the records. The caller has locked them, so nothing is being derived meanwhile."""
    for subject in subjects:
        without = Func(F("subjects"), Value(subject), template="array_remove(%(expressions)s::bigint)")
        records.filter(subjects__contains=[subject]).update(subjects=without)


def rows_of(identifier: str) -> list[int]:
    """For privacy staff: every row that this person has had, restricted or not. The last is the living one."""
    person = hashes_of(identifier)
    living = Subject.objects.filter(key__in=person.exact, erased_at=None).order_by("pk").values_list("pk", flat=True)
    _add([person, *map(hashes_of, match(identifier).guessed)], [] if living.exists() else [person])
    last = living.last()
    return sorted(match(identifier).own, key=lambda row: (row == last, row))


def rows_of_person(identifiers: Sequence[str]) -> tuple[list[int], list[int]]:
    """`rows_of` for several identifiers: all their rows, and the living one of each."""
    # In one order, so that two who make the same rows never wait for each other.
    found = [rows_of(identifier) for identifier in sorted(identifiers, key=subject_keys)]
    return sorted({row for rows in found for row in rows}), sorted({rows[-1] for rows in found})


def _without_a_row(people: list[Hashes], rows: list[Subject]) -> list[Hashes]:
    known = {key for row in rows for key in (row.key, row.alias)}
    return [person for person in people if known.isdisjoint(person.exact)]


def _add(people: list[Hashes], missing: list[Hashes]) -> None:
    """Make rows for `missing`, and tell the older rows of all these people their family.

    A hash that some row already has is used again, whichever key is in use: holds and requests find rows by it.
    """
    if len(keyring.secrets()) > 1:
        lock_names(key for person in missing for key in person.family)
    rows = list(rows_with(key for person in people for key in person.all))
    used = {key for row in rows for key in (row.key, row.alias, row.family)}
    unknown = {row.key for row in rows if not row.family}
    for person in people:
        if theirs := unknown.intersection(person.all):
            found = Subject.objects.filter(key__in=theirs, family="")
            if person.is_contact:
                found.filter(key__in=person.folded).update(alias=_first(person.exact, used))
            found.update(family=_first(person.family, used))
    new = {_first(person.exact, used): _first(person.family, used) for person in missing}
    Subject.objects.bulk_create((Subject(key=key, family=new[key]) for key in sorted(new)), ignore_conflicts=True)


def _first(hashes: list[str], used: set[str]) -> str:
    return next(filter(used.__contains__, hashes), hashes[0])
