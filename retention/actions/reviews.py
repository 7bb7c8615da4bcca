"""Disposition review: one decision on many records, and its effect beforehand."""

from datetime import datetime
from typing import Any

from core import journal
from core.db import clock
from core.db.transactions import action
from core.errors import Invalid
from core.models import Actor
from retention.actions import classes, destruction
from retention.actions.expiry_dates import reschedule
from retention.actions.sql import lock_rows
from retention.models import Record
from retention.queries import forecasts, obstacles
from retention.queries.classes import class_named
from retention.queries.forecasts import Forecast
from retention.queries.lineage import children_of
from retention.queries.requests import require_desk
from retention.rules.inputs import Review, ReviewDecision
from retention.rules.vocabulary import Cause


def preview(*, asked: Review, by: Actor) -> Forecast:
    require_desk(by)
    now = clock.now()
    records = obstacles.due_for_review(now).filter(pk__in=asked.records)
    count = records.count()
    if count < len(set(asked.records)):
        raise Invalid({"records": "Some of these are not, or no longer, due for review. Look at the list again."})
    if asked.decision == ReviewDecision.DESTROY:
        return forecasts.of_destroying(records, now)
    if asked.decision == ReviewDecision.RECLASSIFY:
        retention_class = class_named(_code(asked))
        classes.require_movable(list(records.only("purposes", "retention_class")), retention_class)
        return forecasts.of_refiling(records, retention_class, now)
    _until(asked)
    return Forecast(count, moved=count)


@action
def decide(*, asked: Review, by: Actor) -> Forecast:
    require_desk(by)
    records = Record.objects.filter(pk__in=asked.records)
    lock_rows(records)
    effect, now = preview(asked=asked, by=by), clock.now()
    effect.require_agreed(asked.destroy)
    details: dict[str, Any]
    if asked.decision == ReviewDecision.DESTROY:
        records.update(expires_at=now)
        destruction.queue_disposal(records, Cause.REVIEW, by=by)
        reschedule(children_of(asked.records).filter(follows_parents=True), now=now)
        details = {"decision": "destroyed"}
    elif asked.decision == ReviewDecision.RECLASSIFY:
        classes.refile(list(records.defer("body")), class_named(_code(asked)), now=now)
        details = {"decision": "reclassified", "code": asked.retention_class}
    else:
        until = _until(asked)
        records.update(extended_until=until)
        reschedule(records, now=now)
        details = {"decision": "extended", "until": until.isoformat()}
    for id, folder in list(records.order_by("folder").values_list("pk", "folder")):
        journal.append(folder, "record.reviewed", by=by, at=now, about=id, **details)
    return effect


def _code(asked: Review) -> str:
    if asked.retention_class is None:
        raise Invalid({"retention_class": "Give the class that these records move to."})
    return asked.retention_class


def _until(asked: Review) -> datetime:
    if asked.until is None or asked.until <= clock.now():
        raise Invalid({"until": "Give a time in the future, when these records come up for review again."})
    return asked.until
