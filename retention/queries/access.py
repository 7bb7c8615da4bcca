"""Who may read what. Every read of content, by any route, goes through here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from core import prepared
from core.errors import Erased, Forbidden, NotFound, Problem
from core.models import Actor
from core.rules.roles import READERS, Role
from retention.models import Folder, Record, RetentionClass, Subject
from retention.queries import reads
from retention.rules.inheritance import purposes_meet
from retention.rules.vocabulary import Lifetime, Withheld

_REASONS = {
    Withheld.ERASED: "This record was erased.",
    Withheld.EXPIRED: "This record has expired.",
    Withheld.RESTRICTED: "This record is restricted, and may not be used.",
    Withheld.NOT_ENTITLED: "There is no such record, or you are not entitled to its workflow.",
    Withheld.PROVIDER: "This workflow is not shared with your model provider. An administrator can add it.",
    Withheld.PURPOSE: "This record is kept for purposes other than yours.",
    Withheld.PRIVATE: "A working record is read only by the worker that wrote it.",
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
    shared_with = folder.scope.providers
    return Withheld.PROVIDER if shared_with is not None and not declared <= set(shared_with) else None


def folders_open_to(by: Actor, path: str = "folder") -> Q:
    """`barred_from` as a filter, for rows that reach a folder by `path`."""
    if not (by.is_active and by.has(*READERS)):
        return Q(pk__in=[])
    scoped = Q(**{f"{path}__scope__in": by.workflows}) if by.workflows else Q(**{f"{path}__scope__isnull": False})
    if purposes := _purposes(by):
        scoped &= Q(**{f"{path}__purposes": []}) | Q(**{f"{path}__purposes__overlap": purposes})
    if by.is_agent:
        providers = f"{path}__scope__providers"
        scoped &= Q(**{f"{providers}__isnull": True}) | Q(**{f"{providers}__contains": [by.provider]})
    if by.has(Role.PRIVACY) and not by.workflows:
        scoped |= Q(**{f"{path}__scope__isnull": True})
    return scoped & Q(**{f"{path}__id": by.scope}) if by.scope else scoped


def about_a_restricted_subject() -> Exists:
    return Exists(Subject.objects.filter(id__any=OuterRef("subjects"), restricted_at__isnull=False))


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

    def read(self, record_id: UUID) -> Record:
        """This very version, or the error that says why not."""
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
        return self._served(readings)

    def read_as_written(self, ids: Iterable[UUID | None]) -> Readings:
        """These very versions, for showing what was said or sent at the time."""
        return self._served(self._judge_each(ids))

    def read_all(self, records: QuerySet[Record]) -> Readings:
        return self.read_found(with_facts(records))

    def read_found(self, found: Iterable[Record]) -> Readings:
        """`found` comes from `with_facts`."""
        return self._served(self._judge(found))

    def readable(self) -> QuerySet[Record]:
        """`read` as a filter."""
        records = Record.objects.filter(
            folders_open_to(self.by),
            Q(expires_at=None) | Q(expires_at__gt=self.now),
            ~about_a_restricted_subject(),
            destroyed_at=None,
            restricted_at=None,
        )
        if purposes := _purposes(self.by):
            records = records.filter(Q(purposes=[]) | Q(purposes__overlap=purposes), ~_class_rules_out(purposes))
        if not self.by.has(Role.PRIVACY):
            records = records.filter(~Q(lifetime=Lifetime.WORKING) | Q(author=self.by))
        return records

    def _judge_each(self, ids: Iterable[UUID | None]) -> Readings:
        wanted = [id for id in set(ids) if id]
        return self._judge(_identified(wanted) if wanted else [])

    def _judge(self, found: Iterable[Any]) -> Readings:
        return Readings(
            {row.pk: Reading(row, self._withheld(row, row.subject_restricted, row.class_purposes)) for row in found}
        )

    def _served(self, readings: Readings) -> Readings:
        if self.logged:
            allowed = (each.record for each in readings.values() if not each.withheld)
            reads.note(self.by, {row.pk for row in allowed if "body" not in row.get_deferred_fields()}, self.now)
        return readings

    def _withheld(self, record: Record, subject_restricted: bool, class_purposes: list[str] | None) -> Withheld | None:
        if barred := barred_from(record.folder, self.by):
            return barred
        if record.expires_at and record.expires_at <= min(self.now, record.destroyed_at or self.now):
            return Withheld.EXPIRED
        if record.destroyed_at:
            return Withheld.ERASED
        # A hold's and a request's own papers are how staff know whom they concern.
        if record.restricted_at or (subject_restricted and record.folder.kind not in ("hold", "request")):
            return Withheld.RESTRICTED
        if not all(purposes_meet(_purposes(self.by), kept) for kept in (record.purposes, class_purposes or [])):
            return Withheld.PURPOSE
        if record.lifetime == Lifetime.WORKING and record.author_id != self.by.pk and not self.by.has(Role.PRIVACY):
            return Withheld.PRIVATE
        return None


def with_facts(records: QuerySet[Record]) -> QuerySet[Record]:
    return records.select_related("folder__scope").annotate(
        subject_restricted=about_a_restricted_subject(),
        class_purposes=Subquery(RetentionClass.objects.filter(code=OuterRef("retention_class")).values("purposes")),
    )


@prepared.Query
def _identified(ids: list[UUID]) -> QuerySet[Record]:
    return with_facts(Record.objects.filter(pk__any=ids))


@prepared.Query
def _latest_in(series: list[UUID]) -> QuerySet[Record]:
    return with_facts(Record.objects.filter(series__any=series, replaced_at=None))


def _class_rules_out(purposes: list[str]) -> Exists:
    """A record takes its class's purposes when it is written, and the class may have been narrowed since."""
    limited = RetentionClass.objects.filter(code=OuterRef("retention_class")).exclude(purposes=[])
    return Exists(limited.exclude(purposes__overlap=purposes))


def _purposes(by: Actor) -> list[str]:
    """Privacy staff answer for all content, whatever it is kept for."""
    return [] if by.has(Role.PRIVACY) else by.purposes
