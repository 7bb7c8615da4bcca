"""What will become of a record, and why, in one sentence."""

from datetime import datetime

from django.utils.text import Truncator

from retention.display.wording import moment, rule_words
from retention.models import Destruction, PendingDisposal, Record
from retention.queries import obstacles
from retention.queries.lineage import parents_of
from retention.rules.vocabulary import ROUTINE, Cause, Disposal, Lifetime, Obstacle

_CAUSES: dict[str, str] = {
    Cause.EXPIRY: "it expired",
    Cause.REVIEW: "a reviewer decided so",
    Cause.DELETION: "the thread that it was part of was deleted or pruned",
    Cause.REDACTION: "it, or a record that it came from, was redacted",
    Cause.ERASURE: "a person that it was about asked for erasure",
}
_OBSTACLES: dict[str, str] = {
    Obstacle.HOLD: "a hold keeps it from being destroyed until that is released",
    Obstacle.UNSETTLED_EFFECT: "it is not destroyed while an unsettled effect needs it",
    Obstacle.LEGAL_DUTY: "a legal duty makes an erasure wait for the end of its period",
    Obstacle.RESTRICTION: "it is stored but not used while a person that it is about is restricted",
}


def describe_disposal(record: Record, now: datetime) -> str:
    retention_class = record.retention_class
    name, reason = Truncator(retention_class.name).chars(80), Truncator(retention_class.reason).chars(200)
    named = f"the class “{name}” ({reason.rstrip('.')})"
    if record.destroyed_at:
        cause = Destruction.objects.filter(record=record).values_list("cause", flat=True).first()
        because = f" because {_CAUSES[cause]}" if cause else ""
        return f"This record, of {named}, was destroyed on {moment(record.destroyed_at)}{because}."

    cause = PendingDisposal.objects.filter(record=record).values_list("cause", flat=True).first()
    cause = cause or (Cause.EXPIRY if record.expires_at and record.expires_at <= now else None)
    judged = Record.objects.annotate(obstacle=obstacles.obstacle(now, routine=cause is None or cause in ROUTINE))
    obstacle = _OBSTACLES.get(judged.values_list("obstacle", flat=True).get(pk=record.pk))
    if cause:
        then = obstacle or "it will be destroyed shortly"
        return f"This record, of {named}, is no longer served because {_CAUSES[cause]}; {then}."
    clauses = [
        f"Under {named}, this record is {rule_words(retention_class.rule)}{_date(record, now)}",
        _limit(record),
        obstacle,
    ]
    return "; ".join(filter(None, clauses)) + "."


def _date(record: Record, now: datetime) -> str:
    rule = record.retention_class.rule
    if rule.period is None or rule.action == Disposal.KEEP:
        return ""
    if record.due_at is None:
        return ", which has not happened yet"
    if rule.action == Disposal.REVIEW and record.due_at <= now:
        return f", and has been waiting for that review since {moment(record.due_at)}"
    if record.due_at == record.extended_until:
        return f", which a reviewer extended to {moment(record.due_at)}"
    return f", which comes to {moment(record.due_at)}"


def _limit(record: Record) -> str | None:
    """What may end it sooner than its class would."""
    ends = record.expires_at
    when = f", on {moment(ends)}" if ends and ends != record.due_at else ""
    parents = parents_of([record.pk]).values_list("expires_at", flat=True)
    if record.follows_parents and when and parents.filter(expires_at=ends).exists():
        return f"it goes sooner, with the first of its parents to expire{when}"
    if record.lifetime == Lifetime.WORKING:
        return f"as working material it goes when its worker stops, at the latest{when}"
    return "it cannot outlive any record that it restates" if record.follows_parents and parents.exists() else None
