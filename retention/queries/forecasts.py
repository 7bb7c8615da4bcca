"""What a new rule or a reviewer's decision would do. The database does the counting, so any size takes no memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import (
    Case,
    DateTimeField,
    DurationField,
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
from django.db.models.functions import Cast, Coalesce, Greatest

from core.rules.periods import parse_period
from retention.models import Record, RetentionClass, RetentionEvent
from retention.queries import obstacles
from retention.rules.expiry import Rule
from retention.rules.inputs import ClassRule
from retention.rules.vocabulary import Disposal, Obstacle, Trigger

_WITH_FOLLOWERS = """
WITH RECURSIVE reached(id) AS (
    ({})
    UNION
    SELECT step.id FROM reached, LATERAL (
        SELECT child.id FROM retention_edge JOIN retention_record child ON child.id = child_id
        WHERE parent_id = reached.id AND child.follows_parents OFFSET 0
    ) step
)
SELECT id FROM reached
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


def live(now: datetime) -> QuerySet[Record]:
    return Record.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), destroyed_at=None)


def of_changing(retention_class: RetentionClass, asked: ClassRule, now: datetime) -> Forecast:
    rule = Rule(asked.period, asked.trigger, asked.action)
    # An erasure that waits for a legal duty goes ahead as soon as that duty ends.
    freed = Q(sentence__obstacle=Obstacle.LEGAL_DUTY) & (Q(new_due__lte=now) if asked.legal_duty else Q())
    return _forecast(_under(retention_class, rule, now), rule, now, freed=freed)


def expiring_under(changes: Sequence[tuple[RetentionClass, Rule]], now: datetime) -> int:
    """How many records these rules would end at once, with their followers. Each is counted once, held or not."""
    ended = [Q(pk__in=_under(*change, now).filter(Q(new_due__lte=now)).values("pk")) for change in changes]
    return _with_followers(Record.objects.filter(reduce(or_, ended)), now).count() if ended else 0


def of_refiling(records: QuerySet[Record], retention_class: RetentionClass, now: datetime) -> Forecast:
    rule = retention_class.rule
    return _forecast(records.alias(new_due=_due(rule, retention_class.code)), rule, now, freed=Q(pk__in=[]))


def of_destroying(records: QuerySet[Record], now: datetime) -> Forecast:
    if not records.exists():
        return Forecast(0)
    reached = _with_followers(records, now)
    itself = Q(pk__in=records.values("pk"))
    # The period of the chosen ones will have ended, and any legal duty with it.
    free = Q(obstacle="") | (Q(obstacle=Obstacle.LEGAL_DUTY) & itself)
    destroyed = reached.alias(obstacle=obstacles.obstacle(now, routine=True)).filter(free)
    gone = destroyed.count()
    return Forecast(
        records.count(), destroyed=gone, followers=destroyed.exclude(itself).count(), held=reached.count() - gone
    )


def _with_followers(records: QuerySet[Record], now: datetime) -> QuerySet[Record]:
    chosen, parameters = records.values("pk").query.sql_with_params()
    return live(now).filter(pk__in=RawSQL(_WITH_FOLLOWERS.format(chosen), parameters))


def _under(retention_class: RetentionClass, rule: Rule, now: datetime) -> QuerySet[Record]:
    """The class's records, with the `new_due` that `rule` would give them."""
    records = live(now).filter(retention_class=retention_class).alias(by_rule=_due(rule, retention_class.code))
    return records.alias(new_due=Case(When(by_rule__isnull=False, then=Greatest("by_rule", "extended_until"))))


def _forecast(records: QuerySet[Record], rule: Rule, now: datetime, *, freed: Q) -> Forecast:
    """`records` carry `new_due`, the end of their period under `rule`."""
    ended = Q(new_due__lte=now)
    ending = records.filter(ended | freed if rule.action == Disposal.ERASE else freed)
    same = Q(new_due__isnull=True, due_at=None) | Q(new_due=F("due_at"), retention_class__action=rule.action)
    total = records.count()
    return replace(
        of_destroying(ending, now),
        records=total,
        moved=total - records.filter(same).count(),
        due_for_review=records.filter(ended).count() if rule.action == Disposal.REVIEW else 0,
    )


def _due(rule: Rule, code: str) -> Expression:
    """`dates.dates_of`, as an expression. The connection is in UTC, and adds months before days as Python does."""
    if rule.period is None:
        return Cast(Value(None), DateTimeField())
    period = parse_period(rule.period)
    units = ("years", "months", "days", "hours", "minutes", "seconds", "microseconds")
    length = Cast(Value(" ".join(f"{getattr(period, unit)} {unit}" for unit in units)), DurationField())
    return _start(rule.trigger, code) + length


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
