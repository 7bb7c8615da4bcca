"""What a change to records' dates would destroy. Its preview shows this, and its action checks the same.

The database does the counting, so any size takes no memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import (
    Case,
    DateTimeField,
    DurationField,
    Exists,
    Expression,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Value,
    When,
)
from django.db.models.expressions import Combinable, RawSQL
from django.db.models.functions import Cast, Coalesce, Greatest, Least

from core.errors import Conflict
from core.rules.periods import parse_period
from retention.models import Hold, PendingDisposal, Record, RetentionClass, RetentionEvent, Subject
from retention.queries import obstacles
from retention.queries.dates import unexpired
from retention.rules.inputs import ClassRule
from retention.rules.vocabulary import ROUTINE, Disposal, Obstacle, Trigger

# A child that keeps its own lifetime does not end, but whatever covers it has the same parents, and may.
_WITH_FOLLOWERS = """
WITH RECURSIVE reached(id, ends) AS (
    SELECT id, true FROM ({}) ending(id)
    UNION
    SELECT step.* FROM reached, LATERAL (
        SELECT child.id, child.follows_parents FROM retention_edge JOIN retention_record child ON child.id = child_id
        WHERE parent_id = reached.id AND (reached.ends OR covers) OFFSET 0
    ) step
)
SELECT id FROM reached WHERE ends
"""


@dataclass(frozen=True)
class Forecast:
    records: int
    moved: int = 0
    destroyed: int = 0
    # Of those destroyed, how many go only because they restate one that does.
    followers: int = 0
    # They would stop being served, but a hold or another obstacle delays their destruction.
    held: int = 0
    due_for_review: int = 0

    @property
    def lost(self) -> int:
        return self.destroyed + self.held

    def require_agreed(self, may_destroy: int | None) -> None:
        """`may_destroy` is how many records the caller agreed to lose, held ones included. None sets no limit."""
        if may_destroy is not None and self.lost > may_destroy:
            raise WouldDestroy(self)


class WouldDestroy(Conflict):
    code, title = "would_destroy", "This would destroy records"

    def __init__(self, forecast: Forecast) -> None:
        self.count, held = forecast.lost, forecast.held
        when = f" ({held:,} of them once a hold or another obstacle ends)" if held else " at once"
        super().__init__(f"This would destroy {self.count:,} record{'s' * (self.count != 1)}{when}. Nothing was done.")

    def as_json(self) -> dict[str, Any]:
        remedy = f'To go ahead, send it again with "destroy": {self.count}.'
        return {**super().as_json(), "detail": f"{self.detail} {remedy}", "destroy": self.count}


@dataclass(frozen=True)
class _Redating:
    """Records that carry `new_due`, the end that their period would have, and the terms that they would be under."""

    records: QuerySet[Record]
    action: str
    legal_duty: bool
    # They would move into a class that a hold covers.
    held: bool = False


def live(now: datetime) -> QuerySet[Record]:
    return Record.objects.filter(unexpired(now), destroyed_at=None)


def of_changing(changes: Sequence[tuple[RetentionClass, ClassRule]], now: datetime) -> Forecast:
    """Each record is counted once, however many of these classes it follows."""
    redatings = []
    for row, asked in changes:
        if (records := Record.objects.filter(retention_class=row, destroyed_at=None)).exists():
            dated = _dated(records, asked.period, _start(asked.trigger, row.code))
            redatings.append(_Redating(dated, asked.action, asked.legal_duty))
    return _forecast(redatings, now)


def of_event(records: QuerySet[Record], row: RetentionClass, at: datetime, now: datetime) -> Forecast:
    # Of several events, the latest counts.
    dated = _dated(records, row.period, Greatest(_start(Trigger.EVENT, row.code), Value(at)))
    return _forecast([_Redating(dated, row.action, row.legal_duty)], now)


def of_replacing(record: Record, now: datetime) -> Forecast:
    row = record.retention_class
    if row.trigger != Trigger.SUPERSEDED:
        return Forecast(1)
    dated = _dated(Record.objects.filter(pk=record.pk), row.period, Value(now))
    return _forecast([_Redating(dated, row.action, row.legal_duty)], now)


def of_refiling(records: QuerySet[Record], row: RetentionClass, now: datetime, *, promoted: bool = False) -> Forecast:
    """A move ends any extension, and a promotion counts as a creation."""
    start = Value(now) if promoted and row.trigger == Trigger.CREATED else _start(row.rule.trigger, row.code)
    held = Hold.objects.filter(retention_class=row, released_at=None).exists()
    return _forecast([_Redating(records.alias(new_due=_due(row.period, start)), row.action, row.legal_duty, held)], now)


def of_destroying(records: QuerySet[Record], now: datetime) -> Forecast:
    """For records that are due for review. Their period has ended, and any legal duty with it."""
    return replace(_forecast([_Redating(records.alias(new_due=F("due_at")), Disposal.ERASE, False)], now), moved=0)


def _forecast(redatings: Sequence[_Redating], now: datetime) -> Forecast:
    if not redatings:
        return Forecast(0)
    ended, running = Q(new_due__lte=now), Q(new_due__isnull=True) | Q(new_due__gt=now)
    redated = _among(each.records for each in redatings)
    ending = _among(each.records.filter(ended) for each in redatings if each.action == Disposal.ERASE)
    under_duty = _among(each.records.filter(running) for each in redatings if each.legal_duty)
    newly_held = _among(each.records for each in redatings if each.held)

    erased = Exists(Subject.objects.filter(id__any=OuterRef("subjects"), erased_at__isnull=False))
    # A restriction delays only what is routine.
    not_routine = erased | Exists(PendingDisposal.objects.filter(record=OuterRef("pk")).exclude(cause__in=ROUTINE))
    restricted = Subject.objects.filter(id__any=OuterRef("subjects"), restricted_at__isnull=False, erased_at=None)
    already_ended = erased | Exists(PendingDisposal.objects.filter(record=OuterRef("pk"))) | ~unexpired(now)
    free = Q(obstacle="") | (Q(obstacle=Obstacle.LEGAL_DUTY) & redated)
    free &= ~under_duty & ~newly_held & Q(not_routine | ~Exists(restricted))

    kept = Record.objects.filter(destroyed_at=None).alias(obstacle=obstacles.obstacle(now))
    expiring = kept.filter(~already_ended, _with_followers(live(now).filter(ending)))
    # They already wait to be destroyed, and go as soon as their legal duty ends.
    freed = kept.filter(redated, already_ended, free, obstacle=Obstacle.LEGAL_DUTY)
    gone, served = expiring.filter(free).count(), [each.records.filter(unexpired(now)) for each in redatings]
    total = sum(records.count() for records in served)
    return Forecast(
        records=total,
        moved=total - sum(_unmoved(rows, each.action) for rows, each in zip(served, redatings, strict=True)),
        destroyed=gone + freed.count(),
        followers=expiring.filter(free, ~ending).count() if gone else 0,
        held=expiring.count() - gone,
        due_for_review=sum(
            rows.filter(ended).count()
            for rows, each in zip(served, redatings, strict=True)
            if each.action == Disposal.REVIEW
        ),
    )


def _unmoved(records: QuerySet[Record], action: str) -> int:
    same = Q(new_due__isnull=True, due_at=None) | Q(new_due=F("due_at"), retention_class__action=action)
    return records.filter(same).count()


def _among(groups: Iterable[QuerySet[Record]]) -> Q:
    ids = [group.values("pk") for group in groups]
    return Q(pk__in=ids[0].union(*ids[1:], all=True)) if ids else Q(pk__isnull=True)


def _with_followers(records: QuerySet[Record]) -> Q:
    chosen, parameters = records.values("pk").query.sql_with_params()
    return Q(pk__in=RawSQL(_WITH_FOLLOWERS.format(chosen), parameters))


def _dated(records: QuerySet[Record], period: str | None, start: Combinable) -> QuerySet[Record]:
    extended = When(by_rule__isnull=False, then=Greatest("by_rule", "extended_until"))
    return records.alias(by_rule=_due(period, start)).alias(new_due=Least(Case(extended), "ends_by"))


def _due(period: str | None, start: Combinable) -> Expression:
    """`dates.dates_of`, as an expression. The connection is in UTC, and adds months before days as Python does."""
    if not period:
        return Cast(Value(None), DateTimeField())
    parts = parse_period(period)
    units = ("years", "months", "days", "hours", "minutes", "seconds", "microseconds")
    return start + Cast(Value(" ".join(f"{getattr(parts, unit)} {unit}" for unit in units)), DurationField())


def _start(trigger: Trigger, code: str) -> Combinable:
    if trigger == Trigger.EVENT:
        about = Q(subject__any=OuterRef("subjects"))
        events = RetentionEvent.objects.filter(Q(folder=OuterRef("folder")) | about, retention_class__code=code)
        return Subquery(events.order_by("-at").values("at")[:1])
    if trigger == Trigger.CASE_CLOSED:
        return F("folder__closed_at")
    if trigger == Trigger.SUPERSEDED:
        return F("replaced_at")
    return Coalesce("counted_from", "created_at")
