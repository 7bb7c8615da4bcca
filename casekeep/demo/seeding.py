"""Seeding the demo. Each story is run once, so seeding again adds only those that are new."""

from datetime import timedelta
from types import ModuleType

from casekeep.demo import cast
from casekeep.demo.marker import STREAM, is_demo
from casekeep.demo.stage import Stage
from casekeep.demo.stories import STORIES
from cases.models import Case
from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict
from core.models import Actor, Event

SET_UP_AGO = timedelta(days=90)
NOT_EMPTY = (
    "This installation already holds people, agents or cases, and the demo would add accounts with a published "
    "password. Nothing was changed. Give the demo a home of its own: set CASEKEEP_HOME to a new folder, "
    "and leave DATABASE_URL unset."
)


@action
def seed() -> int:
    """Return the number of stories added."""
    # The lock that adding an actor takes, so that no real account is added between the check and `set_up`.
    lock_names(["actors"])
    if not is_demo():
        if Actor.objects.exists() or Case.objects.exists():
            raise Conflict(NOT_EMPTY, code="not_empty")
        with clock.shifted(-SET_UP_AGO):
            cast.set_up()
        journal.append(STREAM, "demo.started", by=None, at=clock.now())

    seeded = set(Event.objects.filter(stream=STREAM).values_list("data__story", flat=True))
    new = [story for story in STORIES if _name(story) not in seeded]
    for story in sorted(new, key=lambda story: -story.STARTED_AGO):
        with clock.shifted(-story.STARTED_AGO), Stage() as scenario:
            story.run(scenario)
        journal.append(STREAM, "demo.story_added", by=None, at=clock.now(), story=_name(story))
    return len(new)


def _name(story: ModuleType) -> str:
    return story.__name__.rpartition(".")[2]
