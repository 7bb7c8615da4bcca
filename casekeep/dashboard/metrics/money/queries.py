"""Totals of the writes that were sent in a period, and the writes behind each total."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Floor, Length

from casekeep.dashboard.metrics.bars import Total
from casekeep.dashboard.metrics.observations import LABELS
from casekeep.dashboard.metrics.queries import MetricsQuery
from cases.models import Attempt
from cases.rules.vocabulary import AttemptStatus, Kind
from core.models import Actor, Event
from core.web.display.values import label

STANDINGS = {"confirmed": "Went through", "unconfirmed": "Not confirmed", "failed": "Failed"}


@dataclass(frozen=True)
class Breakdown:
    """A way to group writes. Each group is named by a string, which is empty where nothing is known."""

    key: str
    title: str
    group: Any
    label: Callable[[str], str]


def _band(digits: str) -> str:
    if not (digits.isdecimal() and 0 < int(digits) < 20):
        return "No amount"
    top = 10 ** int(digits)
    return "Under 10" if top == 10 else f"{top // 10:,} to under {top:,}"


# A worker names its model when it resumes. The one in a checkpoint's usage is content, and may be erased.
_LAST_RESUME = Event.objects.filter(
    stream=OuterRef("case"), type="case.resumed", actor=OuterRef("revision__by"), at__lte=OuterRef("revision__at")
).order_by("-number")
_MODEL = Subquery(_LAST_RESUME.annotate(model=KT("data__model")).values("model")[:1])
_WHOLE_DIGITS = Cast(Length(Cast(Floor("amount"), TextField())), TextField())

BREAKDOWNS = {
    each.key: each
    for each in (
        Breakdown("agent", "By agent", F("revision__by__name"), lambda name: name or "Not known"),
        Breakdown("model", "By model", _MODEL, lambda name: name or "Not named"),
        Breakdown("action", "By action", F("revision__action"), label),
        Breakdown("amount", "By amount", _WHOLE_DIGITS, _band),
    )
}


@dataclass(frozen=True)
class Group:
    """The writes that are alike in currency, standing and every breakdown."""

    # As they are kept, and as they are shown: with the agent's name.
    labels: tuple[str, ...]
    names: dict[str, str]
    total: Total


def sent(period: MetricsQuery) -> QuerySet[Any]:
    """The period's writes, each with its `standing`. One that was abandoned stays unconfirmed."""
    never_left = Q(status=AttemptStatus.IN_FLIGHT, brokered=True, send_marked_at=None, send_by__lte=period.now)
    standing = Case(
        When(status=AttemptStatus.SUCCEEDED, then=Value("confirmed")),
        When(Q(status=AttemptStatus.FAILED) | never_left, then=Value("failed")),
        default=Value("unconfirmed"),
    )
    writes = Attempt.objects.filter(
        kind=Kind.WRITE, case__in=period.cases, dispatched_at__gte=period.start, dispatched_at__lt=period.end
    )
    return writes.annotate(standing=standing)


def groups(period: MetricsQuery) -> list[Group]:
    return groups_between(period, [period.start, period.end])[0]


def groups_between(period: MetricsQuery, bounds: Sequence[datetime]) -> list[list[Group]]:
    """The groups from each bound up to the next."""
    steps = [
        [
            Group(
                labels, dict(zip(LABELS["money"], labels, strict=True)), Total(each.observed, each.amount or Decimal())
            )
            for labels, each in step["money"].items()
        ]
        for step in period.totals.between(["money"], bounds)
    ]
    found = [group for step in steps for group in step]
    actors = Actor.objects.filter(pk__in={group.names["agent"] for group in found} - {""})
    names = {str(pk): name for pk, name in actors.values_list("pk", "name")}
    for group in found:
        group.names["agent"] = names.get(group.names["agent"], "")
    return steps


def only(found: Iterable[Group], **names: str) -> list[Group]:
    return [group for group in found if names.items() <= group.names.items()]


def total(found: Sequence[Group]) -> Total:
    return Total(sum(each.total.count for each in found), sum((each.total.amount for each in found), Decimal()))


def by_currency(found: Sequence[Group]) -> dict[str, dict[str, Total]]:
    """Each currency's total for each standing, the most used first. Writes with no amount come last, under ""."""
    currencies = _split(found, "currency")
    order = sorted(currencies, key=lambda code: (not code, -total(currencies[code]).count, code))
    return {code: {key: total(only(currencies[code], standing=key)) for key in STANDINGS} for code in order}


def by_group(found: Sequence[Group], breakdown: Breakdown) -> dict[str, Total]:
    """The largest first, except that amounts keep their own order."""
    totals = {name: total(each) for name, each in sorted(_split(found, breakdown.key).items())}
    if breakdown.key == "amount":
        return dict(sorted(totals.items(), key=lambda item: len(item[0])))
    return dict(sorted(totals.items(), key=lambda item: (-item[1].amount, -item[1].count)))


def leading(period: MetricsQuery, writes: QuerySet[Any], found: Sequence[Group], count: int) -> QuerySet[Any]:
    """Narrow the writes of these groups to a few cases, which have the `count` largest in each currency."""
    alike = [[group.labels for group in each] for each in _split(found, "currency").values()]
    return writes.filter(case__in=period.totals.leaders("money", alike, period.start, period.end, count=count))


def grouped(writes: QuerySet[Any], breakdown: Breakdown) -> QuerySet[Any]:
    named: QuerySet[Any] = writes.annotate(group=Coalesce(breakdown.group, Value(""), output_field=TextField()))
    return named


def _split(found: Iterable[Group], name: str) -> dict[str, list[Group]]:
    parts = defaultdict(list)
    for group in found:
        parts[group.names[name]].append(group)
    return parts
