"""Who may read what. Every read of content, by any route, goes through here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, TextField, Value

from core.db import prepared
from core.errors import Erased, Forbidden, NotFound, Problem
from core.models import Actor
from core.rules.roles import READERS, Role
from retention.models import Folder, Record, RetentionClass, Subject
from retention.queries import reads, sizes
from retention.queries.dates import unexpired
from retention.rules.inheritance import purposes_meet
from retention.rules.objections import is_objected_to
from retention.rules.vocabulary import PAPERS, Lifetime, Withheld

_REASONS = {
    Withheld.ERASED: "This record was erased.",
    Withheld.EXPIRED: "This record has expired.",
    Withheld.RESTRICTED: "This record is restricted, and may not be used.",
    Withheld.NOT_ENTITLED: "There is no such record, or you are not entitled to its workflow.",
    Withheld.PROVIDER: "This workflow is not shared with your model provider. An administrator can add it.",
    Withheld.PURPOSE: "This record is kept for purposes other than yours, or its subject has objected to them.",
    Withheld.PRIVATE: "A working record is read only by the worker that wrote it.",
    Withheld.PEOPLE_ONLY: "This record is for people only.",
    Withheld.TOO_LARGE: "This record is too large to be served with so many others. Read it alone.",
}


def barred_from(folder: Folder, by: Actor, *, provider: str | None = None) -> Withheld | None:
    """Why `by` may read nothing in `folder`. `provider` is one that it declares now, beside its registered one."""
    if not (by.is_active and by.has(*READERS)) or by.scope not in (None, folder.pk):
        return Withheld.NOT_ENTITLED
    if folder.scope is None:
        return None if by.has(Role.PRIVACY) and not by.workflows else Withheld.NOT_ENTITLED
    if not (by.entitled_to(folder.scope.name) and purposes_meet(_purposes(by), folder.purposes)):
        return Withheld.NOT_ENTITLED
    declared = {by.provider} if by.is_agent else set()
    if provider:
        declared.add(provider)
    limits = (folder.scope.providers, folder.providers)
    return Withheld.PROVIDER if any(each is not None and not declared <= set(each) for each in limits) else None


def folders_open_to(by: Actor, path: str = "folder") -> Q:
    """`barred_from` as a filter, for rows that reach a folder by `path`."""
    if not (by.is_active and by.has(*READERS)):
        return Q(pk__in=[])
    scoped = Q(**{f"{path}__scope__in": by.workflows}) if by.workflows else Q(**{f"{path}__scope__isnull": False})
    if purposes := _purposes(by):
        scoped &= Q(**{f"{path}__purposes": []}) | Q(**{f"{path}__purposes__overlap": purposes})
    if by.is_agent:
        for providers in (f"{path}__scope__providers", f"{path}__providers"):
            scoped &= Q(**{f"{providers}__isnull": True}) | Q(**{f"{providers}__contains": [by.provider]})
    if by.has(Role.PRIVACY) and not by.workflows:
        scoped |= Q(**{f"{path}__scope__isnull": True})
    return scoped & Q(**{f"{path}__id": by.scope}) if by.scope else scoped


def case_folders_open_to(by: Actor, path: str = "folder") -> Q:
    """`folders_open_to` where `path` leads to a case's folder. Each has a scope, so some readers need no join."""
    is_limited = by.workflows or _purposes(by) or by.is_agent or by.scope
    return Q() if by.is_active and by.has(*READERS) and not is_limited else folders_open_to(by, path)


def about_a_restricted_subject() -> Exists:
    return Exists(Subject.objects.filter(id__any=OuterRef("subjects"), restricted_at__isnull=False))


def wholly_objected_to() -> Q:
    """Records that are kept only for purposes to which one of their subjects has objected."""
    return ~Q(purposes=[]) & Q(Exists(_objectors().filter(objected_purposes__contains=OuterRef("purposes"))))


def usable_records(now: datetime) -> QuerySet[Record]:
    """Those that are not erased, restricted or expired, whoever may read them."""
    return Record.objects.filter(unexpired(now), ~about_a_restricted_subject(), destroyed_at=None, restricted_at=None)


def require_person(by: Actor) -> None:
    if not by.is_person:
        raise Forbidden("Comments are for people only. Use a person's own token, and not one for a single case.")


def refusal(reason: Withheld) -> Problem:
    if reason.gone:
        return Erased(_REASONS[reason])
    if reason == Withheld.NOT_ENTITLED:
        return NotFound(_REASONS[reason])
    return Forbidden(_REASONS[reason], code=reason.value if reason == Withheld.PROVIDER else None)


@dataclass(frozen=True)
class Reading:
    """A record as one reader gets it: its content, or the reason why not."""

    record: Record
    withheld: Withheld | None

    @property
    def content(self) -> Any:
        return None if self.withheld else self.record.content


class Readings(dict[UUID | None, Reading]):
    def fields(self, record_id: UUID | None) -> dict[str, Any]:
        """The fields of a record that holds an object. Empty if it is withheld, or there is none."""
        content = self[record_id].content if record_id in self else None
        return content if isinstance(content, dict) else {}

    def text(self, record_id: UUID | None, field: str) -> str | None:
        value = self.fields(record_id).get(field)
        return value if isinstance(value, str) else None

    def texts(self, record_id: UUID | None, field: str) -> list[str]:
        values = self.fields(record_id).get(field)
        return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


@dataclass(frozen=True)
class Reader:
    """What it serves goes in the read log, unless the caller deferred `body` and so took no content."""

    by: Actor
    now: datetime
    # False where a rule only asks whether `by` could read something, and shows them none of it.
    logged: bool = True
    # With a set, what it serves is put there instead, and the caller logs the part that it shows.
    to_log: set[UUID] | None = None

    def read(self, record_id: UUID) -> Record:
        """Read exactly this version, or raise the error that says why not."""
        reading = self.read_as_written([record_id]).get(record_id)
        if reading is None or reading.withheld:
            raise refusal(reading.withheld if reading and reading.withheld else Withheld.NOT_ENTITLED)
        return reading.record

    def read_many(self, ids: Iterable[UUID | None]) -> Readings:
        """What these records say now: one that has been replaced reads as its latest version."""
        readings = self._judge_each(ids)
        replaced = {
            id: each.record.series or each.record.pk for id, each in readings.items() if each.record.replaced_at
        }
        latest = self._judge(_latest_in(list(replaced.values())) if replaced else [])
        by_series = {each.record.series: each for each in latest.values()}
        readings.update({id: by_series[series] for id, series in replaced.items() if series in by_series})
        return self._served(_with_bodies(readings))

    def read_as_written(self, ids: Iterable[UUID | None]) -> Readings:
        """Read exactly these versions, for showing what was said or sent at the time."""
        return self._served(_with_bodies(self._judge_each(ids)))

    def read_all(self, records: QuerySet[Record]) -> Readings:
        return self.read_found(with_facts(records))

    def read_found(self, found: Iterable[Record]) -> Readings:
        """`found` comes from `with_facts`."""
        return self._served(self._judge(found))

    def readable(self) -> QuerySet[Record]:
        """`read` as a filter."""
        return self._kept().filter(~about_a_restricted_subject())

    def searchable(self) -> QuerySet[Record]:
        """What a search may match. Privacy staff also find a restricted person's records, which they cannot read."""
        if not self.by.has(Role.PRIVACY):
            return self.readable()
        return self._kept().filter(
            ~Exists(Subject.objects.filter(id__any=OuterRef("subjects"), erased_at__isnull=False))
        )

    def _kept(self) -> QuerySet[Record]:
        """Those that this reader could read if no subject were restricted."""
        records = Record.objects.filter(
            folders_open_to(self.by), unexpired(self.now), destroyed_at=None, restricted_at=None
        )
        if purposes := _purposes(self.by):
            against = _limiting_classes().exclude(purposes__overlap=purposes)
            records = records.filter(Q(purposes=[]) | Q(purposes__overlap=purposes), ~Exists(against))
            records = records.filter(~Exists(_objectors().filter(objected_purposes__overlap=purposes)))
        if not self.by.has(Role.PRIVACY):
            records = records.filter(~Q(lifetime=Lifetime.WORKING) | Q(author=self.by))
            records = records.filter(~wholly_objected_to())
        return records if self.by.is_person else records.filter(people_only=False)

    def _judge_each(self, ids: Iterable[UUID | None]) -> Readings:
        wanted = [id for id in set(ids) if id]
        return self._judge(_identified(wanted) if wanted else [])

    def _judge(self, found: Iterable[Any]) -> Readings:
        return Readings({row.pk: Reading(row, self._withheld(row)) for row in found})

    def _served(self, readings: Readings) -> Readings:
        if self.logged:
            allowed = (each.record for each in readings.values() if not each.withheld)
            served = {row.pk for row in allowed if "body" not in row.get_deferred_fields()}
            if self.to_log is None:
                reads.note(self.by, served, self.now)
            else:
                self.to_log.update(served)
        return readings

    def _withheld(self, record: Any) -> Withheld | None:
        """`record` comes from `with_facts`."""
        if barred := barred_from(record.folder, self.by):
            return barred
        if record.expires_at and record.expires_at <= min(self.now, record.destroyed_at or self.now):
            return Withheld.EXPIRED
        if record.destroyed_at:
            return Withheld.ERASED
        # A hold's and a request's own papers are how staff know whom they concern.
        if record.restricted_at or (record.subject_restricted and record.folder.kind not in PAPERS):
            return Withheld.RESTRICTED
        limits = [record.purposes, *(joined.split("\n") for joined in record.class_purposes)]
        if not all(purposes_meet(_purposes(self.by), limit) for limit in limits):
            return Withheld.PURPOSE
        if record.objections and not self.by.has(Role.PRIVACY):
            objections = (joined.split("\n") for joined in record.objections)
            if any(is_objected_to(each, reader=self.by.purposes, record=record.purposes) for each in objections):
                return Withheld.PURPOSE
        if record.lifetime == Lifetime.WORKING and record.author_id != self.by.pk and not self.by.has(Role.PRIVACY):
            return Withheld.PRIVATE
        return Withheld.PEOPLE_ONLY if record.people_only and not self.by.is_person else None


def _with_bodies(readings: Readings) -> Readings:
    left_out = sizes.load_bodies(each.record for each in readings.values() if not each.withheld)
    crowded = {id: each.record for id, each in readings.items() if each.record.pk in left_out}
    return Readings(readings | {id: Reading(record, Withheld.TOO_LARGE) for id, record in crowded.items()})


def with_facts(records: QuerySet[Record]) -> QuerySet[Record]:
    return records.select_related("folder__scope").annotate(
        subject_restricted=about_a_restricted_subject(),
        class_purposes=ArraySubquery(_limiting_classes().values(joined=_joined("purposes"))),
        objections=ArraySubquery(_objectors().values(joined=_joined("objected_purposes"))),
    )


def _joined(names: str) -> Func:
    """As one text, since the rows of an array must all be of one length."""
    return Func(F(names), Value("\n"), function="array_to_string", output_field=TextField())


@prepared.Query
def _identified(ids: list[UUID]) -> QuerySet[Record]:
    return sizes.with_small_bodies(with_facts(Record.objects.filter(pk__any=ids)))


@prepared.Query
def _latest_in(series: list[UUID]) -> QuerySet[Record]:
    return sizes.with_small_bodies(with_facts(Record.objects.filter(series__any=series, replaced_at=None)))


def _limiting_classes() -> QuerySet[RetentionClass]:
    """A record takes its purposes when it is written, and its class, or a source's, may have been narrowed since."""
    theirs = Q(code=OuterRef("retention_class")) | Q(code__any=OuterRef("source_classes"))
    return RetentionClass.objects.filter(theirs).exclude(purposes=[])


def _objectors() -> QuerySet[Subject]:
    """A record's subjects who have objected to some purpose."""
    return Subject.objects.filter(id__any=OuterRef("subjects")).exclude(objected_purposes=[])


def _purposes(by: Actor) -> list[str]:
    """Privacy staff answer for all content, whatever it is kept for."""
    return [] if by.has(Role.PRIVACY) else by.purposes
