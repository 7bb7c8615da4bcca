"""Disposition review: one decision on many records, and its effect beforehand."""

from datetime import datetime

from core import clock
from core.errors import Invalid
from core.models import Actor
from core.transactions import action
from retention.actions import classes
from retention.queries import forecasts, obstacles
from retention.queries.classes import class_named
from retention.queries.forecasts import Forecast
from retention.queries.requests import require_desk
from retention.rules.reviews import Review, ReviewDecision


def preview(*, asked: Review, by: Actor) -> Forecast:
    require_desk(by)
    now = clock.now()
    records = obstacles.due_for_review(now).filter(pk__in=asked.records)
    count = records.count()
    if count < len(set(asked.records)):
        raise Invalid({"records": classes.NOT_DUE})
    if asked.decision == ReviewDecision.DESTROY:
        return forecasts.of_destroying(records, now)
    if asked.decision == ReviewDecision.RECLASSIFY:
        return forecasts.of_refiling(records, class_named(_code(asked)), now)
    _until(asked)
    return Forecast(count, moved=count)


@action
def decide(*, asked: Review, by: Actor) -> Forecast:
    effect = preview(asked=asked, by=by)
    if asked.decision == ReviewDecision.DESTROY:
        classes.destroy_after_review(record_ids=asked.records, by=by)
    elif asked.decision == ReviewDecision.RECLASSIFY:
        classes.reclassify_after_review(record_ids=asked.records, retention_class=_code(asked), by=by)
    else:
        classes.extend_after_review(record_ids=asked.records, until=_until(asked), by=by)
    return effect


def _code(asked: Review) -> str:
    if asked.retention_class is None:
        raise Invalid({"retention_class": "Give the class that these records move to."})
    return asked.retention_class


def _until(asked: Review) -> datetime:
    if asked.until is None or asked.until <= clock.now():
        raise Invalid({"until": "Give a time in the future, when these records come up for review again."})
    return asked.until
