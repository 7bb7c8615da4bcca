"""The events that start a class's period, such as the end of a contract."""

from dataclasses import dataclass

from django.db.models import QuerySet

from core import journal
from core.db import clock
from core.db.transactions import action
from core.errors import Invalid
from core.models import Actor
from retention.actions import propagation
from retention.actions.classes import lock_classes
from retention.actions.subjects import rows_of
from retention.models import PendingPropagation, Record, RetentionEvent
from retention.queries import forecasts
from retention.queries.classes import class_named
from retention.queries.forecasts import Forecast
from retention.queries.lookups import case_folder
from retention.queries.requests import require_desk
from retention.queries.subjects import match
from retention.rules.inputs import NewEvent
from retention.rules.vocabulary import Trigger

MATCHES_NOTHING = (
    "It matches nothing: no record in this class is in that case, or about that person. "
    "Check what you gave. It counts only for records that are filed later."
)


@dataclass(frozen=True)
class Recorded:
    remembered: RetentionEvent
    effect: Forecast


def preview(*, asked: NewEvent, by: Actor) -> Forecast:
    require_desk(by)
    retention_class, now = class_named(asked.retention_class), clock.now()
    if retention_class.trigger != Trigger.EVENT:
        raise Invalid({"retention_class": "This class's period does not start with an event. Choose one that does."})
    if asked.at and asked.at > now:
        raise Invalid({"at": "This is in the future. Record the event once it has happened."})
    return forecasts.of_event(_concerned(asked), retention_class, asked.at or now, now)


@action
def record_event(*, asked: NewEvent, by: Actor) -> Recorded:
    lock_classes()
    effect = preview(asked=asked, by=by)
    effect.require_agreed(asked.destroy)
    retention_class, now = class_named(asked.retention_class), clock.now()
    event = RetentionEvent(retention_class=retention_class, folder_id=asked.case, at=asked.at or now, by=by)
    if asked.subject:
        *earlier, event.subject = rows_of(asked.subject)
        # An erasure that waits for this period left its records under the subject's earlier row.
        for row in earlier:
            if Record.objects.filter(subjects__contains=[row], destroyed_at=None).exists():
                RetentionEvent.objects.create(retention_class=retention_class, subject=row, at=event.at, by=by)
    event.save()
    propagation.start(PendingPropagation.NEW_DATES, _concerned(asked))
    stream = asked.case or journal.ADMINISTRATION
    journal.append(stream, "retention.event", by=by, at=now, code=retention_class.code, on=event.at.isoformat())
    return Recorded(event, effect)


def _concerned(asked: NewEvent) -> QuerySet[Record]:
    filed = Record.objects.filter(retention_class=class_named(asked.retention_class), destroyed_at=None)
    if asked.case:
        return filed.filter(folder=case_folder(asked.case))
    return filed.filter(subjects__overlap=match(asked.subject or "").own)
