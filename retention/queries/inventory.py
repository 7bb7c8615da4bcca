"""What is kept, counted by class, purpose and age."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from retention.models import Record, RetentionClass


@dataclass(frozen=True)
class Age:
    label: str
    from_days: int
    to_days: int | None

    def condition(self, now: datetime) -> Q:
        old_enough = Q(created_at__lte=now - timedelta(days=self.from_days)) if self.from_days else Q()
        return old_enough & Q(created_at__gt=now - timedelta(days=self.to_days)) if self.to_days else old_enough


AGES = {
    "month": Age("Under 30 days", 0, 30),
    "year": Age("30 days to 1 year", 30, 365),
    "years": Age("1 to 3 years", 365, 3 * 365),
    "older": Age("Over 3 years", 3 * 365, None),
}


@dataclass(frozen=True)
class Line:
    key: str
    label: str
    # For each of `AGES`, then `records` and `bytes` in all.
    totals: Counter[str]

    @property
    def by_age(self) -> list[tuple[str, int]]:
        return [(age, self.totals[age]) for age in AGES]


def kept() -> QuerySet[Record]:
    return Record.objects.filter(destroyed_at=None)


def take(now: datetime) -> tuple[list[Line], list[Line]]:
    """By class and by purpose, in one pass. A record counts under each of its purposes, or under "" if it has none."""
    ages = {key: Count("pk", filter=age.condition(now)) for key, age in AGES.items()}
    groups = kept().values("retention_class", "purposes").annotate(records=Count("pk"), bytes=Sum("size"), **ages)
    names = dict(RetentionClass.objects.values_list("code", "name"))
    classes: dict[str, Line] = {}
    purposes: dict[str, Line] = {}
    for row in groups:
        group: dict[str, Any] = dict(row)
        code, limits = group.pop("retention_class"), group.pop("purposes")
        classes.setdefault(code, Line(code, names[code], Counter())).totals.update(group)
        for purpose in limits or [""]:
            purposes.setdefault(purpose, Line(purpose, purpose or "No limit", Counter())).totals.update(group)
    return [classes[key] for key in sorted(classes)], [purposes[key] for key in sorted(purposes)]


def rows(now: datetime, *, code: str | None, purpose: str | None, age: str | None) -> QuerySet[Record]:
    """What one of those counts stands for. A `purpose` of "" asks for records with no limit."""
    records = kept()
    if code:
        records = records.filter(retention_class__code=code)
    if purpose is not None:
        records = records.filter(purposes__contains=[purpose]) if purpose else records.filter(purposes=[])
    return records.filter(AGES[age].condition(now)) if age else records
