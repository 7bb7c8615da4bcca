"""The limits that a worker gives when it opens a case again. They can tighten the case's own, and never widen them."""

from typing import Any

from cases.actions.locking import LockedCase
from cases.rules import money
from cases.rules.inputs import NewCase
from core.errors import Invalid
from core.models import Event


def tighten_limits(locked: LockedCase, asked: NewCase) -> None:
    case = locked.case
    if asked.budget:
        amount, currency = asked.budget.exact("budget"), asked.budget.currency
        if case.budget is not None and currency != case.currency:
            raise Invalid({"budget": f"The case with this reference has a budget in {case.currency}. Use that."})
        if case.budget is None or amount < case.budget:
            _tighten(locked, asked, "budget", budget=amount, currency=currency)
    if asked.deadline and (case.deadline is None or asked.deadline < case.deadline):
        _tighten(locked, asked, "deadline", deadline=asked.deadline)


def limits_asked(asked: NewCase) -> dict[str, Any]:
    """The budget and deadline in `asked`, in the form that the journal keeps."""
    return {
        "budget": money.format_money(asked.budget.amount, asked.budget.currency) if asked.budget else None,
        "deadline": asked.deadline.isoformat() if asked.deadline else None,
    }


def _tighten(locked: LockedCase, asked: NewCase, name: str, **fields: Any) -> None:
    """Apply a limit, unless the worker has asked for it before: a restart must not undo a person's widening."""
    limit = {name: limits_asked(asked)[name]}
    earlier = Event.objects.filter(stream=locked.case.pk, type__in=["case.opened", "case.limits_tightened"])
    if not earlier.filter(data__contains=limit).exists():
        locked.revise(**fields)
        locked.note("case.limits_tightened", changed=[name], **limit)
