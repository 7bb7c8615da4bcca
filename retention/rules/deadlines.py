"""When a privacy request must be answered. Checking identity does not stop either clock."""

from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta

from retention.rules.vocabulary import Regime

# GDPR Art. 12(3) counts calendar months, and the CCPA calendar days. Each is (at first, once extended).
_ALLOWED = {
    Regime.GDPR: (relativedelta(months=1), relativedelta(months=3)),
    Regime.CCPA: (relativedelta(days=45), relativedelta(days=90)),
}


def due_at(regime: Regime, *, received_at: datetime, extended: bool = False) -> datetime:
    return received_at.astimezone(UTC) + _ALLOWED[regime][extended]
