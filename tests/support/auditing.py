"""Samples and answers for tests of audits."""

from datetime import timedelta

from casekeep.dashboard.audits.actions import draw_sample
from casekeep.dashboard.audits.questions import CONCERNS, ELEMENTS
from core.db import clock


def draw(world, by=None, *, workflow=None, size=50, days=30):
    today = clock.now().date()
    period = {"first_day": today - timedelta(days=days), "last_day": today}
    return draw_sample(workflow=workflow, size=size, by=(by or world.manager).actor, **period)


def answers(**changes):
    """The form of an audit that found nothing wrong."""
    words = {f"{key}_text": "It is in the record." for key in ELEMENTS}
    return dict.fromkeys(ELEMENTS, "yes") | dict.fromkeys(CONCERNS, "no") | words | changes
