"""When a privacy request must be acknowledged and answered. Checking identity stops no clock."""

from datetime import datetime, timedelta, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from pydantic import TypeAdapter, ValidatorFunctionWrapHandler, WrapValidator

from core.rules.types import Time
from retention.rules.vocabulary import Regime, RequestKind

# GDPR Art. 12(3) counts calendar months, and the CCPA calendar days. Each is (at first, once extended).
_ALLOWED = {
    Regime.GDPR: (relativedelta(months=1), relativedelta(months=3)),
    Regime.CCPA: (relativedelta(days=45), relativedelta(days=90)),
}
# The CCPA calls these a request to limit and a request to opt out. They have a shorter clock, which cannot be extended.
_LIMITS = (RequestKind.RESTRICTION, RequestKind.OBJECTION)
_BUSINESS_DAYS_TO_LIMIT, _BUSINESS_DAYS_TO_ACKNOWLEDGE = 15, 10
_FRIDAY = 4


def _in_given_zone(given: object, check: ValidatorFunctionWrapHandler) -> datetime:
    moment: datetime = check(given)
    return moment.astimezone(TypeAdapter(datetime).validate_python(given).tzinfo)


# A `Time` that keeps its offset, and so its calendar day.
LocalTime = Annotated[Time, WrapValidator(_in_given_zone)]


def due_at(
    regime: Regime, kind: str = RequestKind.ACCESS, *, received_at: datetime, extended: bool = False
) -> datetime:
    """Counted on the calendar of `received_at`'s own zone: the day of receipt is the local one."""
    if not is_extendable(regime, kind):
        return _business_days_after(received_at, _BUSINESS_DAYS_TO_LIMIT)
    return received_at + _ALLOWED[regime][extended]


def is_extendable(regime: str, kind: str) -> bool:
    return not (regime == Regime.CCPA and kind in _LIMITS)


def acknowledge_by(regime: Regime, kind: RequestKind, *, received_at: datetime) -> datetime | None:
    """When receipt must have been confirmed to the person, if the law asks for that."""
    if regime == Regime.CCPA and kind not in _LIMITS:
        return _business_days_after(received_at, _BUSINESS_DAYS_TO_ACKNOWLEDGE)
    return None


def _business_days_after(moment: datetime, days: int) -> datetime:
    """Monday to Friday. Holidays are counted too, so the result is never later than the law's."""
    while days:
        moment += timedelta(days=1)
        days -= moment.weekday() <= _FRIDAY
    return moment


def zone_name(moment: datetime) -> str:
    """Such as `Europe/London` or, where only the offset is known, `-0500`."""
    return moment.tzinfo.key if isinstance(moment.tzinfo, ZoneInfo) else f"{moment:%z}"


def zone_named(name: str) -> tzinfo | None:
    return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
