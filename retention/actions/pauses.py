"""Pausing expiry. A restored backup has forgotten the extensions and longer periods given since."""

from datetime import datetime
from uuid import UUID

from core import jobs, journal
from core.models import Actor
from retention.queries.pauses import PAUSED, RESUMED, expiry_pauses


def pause_expiry(id: UUID, *, now: datetime) -> None:
    journal.append(journal.ADMINISTRATION, PAUSED, by=None, at=now, about=id)


def resume_expiry(id: UUID, *, by: Actor, now: datetime) -> None:
    """End the pause with this identifier, if there is one."""
    if id in expiry_pauses():
        journal.append(journal.ADMINISTRATION, RESUMED, by=by, at=now, about=id)
        jobs.wake("expiry")
