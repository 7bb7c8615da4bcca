"""Periods, rules and counts in words."""

from datetime import datetime

from django.utils import dateformat, timezone

from core.rules.periods import parse_period
from core.web.display.quantities import counted
from retention.queries.forecasts import Forecast
from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, Trigger

UNITS = ("year", "month", "day", "hour", "minute", "second")
TRIGGERS = {
    Trigger.CREATED: "it is created",
    Trigger.CASE_CLOSED: "its case closes",
    Trigger.SUPERSEDED: "it is replaced",
    Trigger.EVENT: "a recorded event",
}


def loss_words(effect: Forecast) -> str:
    """For a receipt. It is empty if nothing is lost."""
    destroyed = f"The expiry job will destroy {counted(effect.destroyed, 'record')}." if effect.destroyed else ""
    held = f"A hold or another obstacle keeps {counted(effect.held, 'record')} for now, unread." if effect.held else ""
    return f"{destroyed} {held}".strip()


def moment(at: datetime) -> str:
    return dateformat.format(timezone.localtime(at), r"j F Y \a\t H:i T")


def period_words(period: str) -> str:
    length = parse_period(period)
    return " ".join(counted(count, unit) for unit in UNITS if (count := getattr(length, f"{unit}s"))) or "0 days"


def rule_words(rule: Rule) -> str:
    """What becomes of a record, as in "destroyed 30 days after its case closes"."""
    if rule.needs_period:
        return "kept until a period is set for it"
    if rule.period is None:
        return "kept permanently"
    length, start = period_words(rule.period), TRIGGERS[rule.trigger]
    if length != "0 days":
        period = f"{length} after {start}"
    else:
        period = f"{'at' if rule.trigger == Trigger.EVENT else 'as soon as'} {start}"
    if rule.action == Disposal.KEEP:
        return f"kept permanently, though its period ends {period}"
    return f"{'destroyed' if rule.action == Disposal.ERASE else 'reviewed'} {period}"
