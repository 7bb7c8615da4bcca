"""Telling `reconciliation`, which this app may not import, that an attempt is new or has another status."""

from collections.abc import Callable

from cases.models import Attempt

_planners: list[Callable[[Attempt], None]] = []


def register(plan: Callable[[Attempt], None]) -> None:
    _planners.append(plan)


def notify(attempt: Attempt) -> None:
    """Call it in the transaction that has saved the attempt."""
    for plan in _planners:
        plan(attempt)
