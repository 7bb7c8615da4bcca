"""Periods, rules and counts in words."""

from datetime import datetime

from django.utils import dateformat, timezone

from core.rules.periods import parse_period
from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, Trigger

UNITS = ("year", "month", "day", "hour", "minute", "second")
TRIGGERS = {
    Trigger.CREATED: "it is created",
    Trigger.CASE_CLOSED: "its case closes",
    Trigger.SUPERSEDED: "it is replaced",
    Trigger.EVENT: "a recorded event",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(at: datetime) -> str:
    return dateformat.format(timezone.localtime(at), r"j F Y \a\t H:i T")


def period_words(period: str) -> str:
    length = parse_period(period)
    return " ".join(counted(count, unit) for unit in UNITS if (count := getattr(length, f"{unit}s"))) or "0 days"


def rule_words(rule: Rule) -> str:
    """What becomes of a record, as in "destroyed 30 days after its case closes"."""
    if rule.period is None:
        return "kept permanently"
    period = f"{period_words(rule.period)} after {TRIGGERS[rule.trigger]}"
    if rule.action == Disposal.KEEP:
        return f"kept permanently, though its period ends {period}"
    return f"{'destroyed' if rule.action == Disposal.ERASE else 'reviewed'} {period}"
