"""Making the demo. Each story is told once, so seeding again adds only those that are new."""

from datetime import timedelta
from types import ModuleType

from casekeep.demo import cast
from casekeep.demo.marker import STREAM, is_demo
from casekeep.demo.stage import Stage
from casekeep.demo.stories import STORIES
from cases.models import Case
from core import clock, journal
from core.errors import Conflict
from core.models import Actor, Event
from core.transactions import action, lock_names

FOUNDED = timedelta(days=45)
NOT_EMPTY = (
    "This installation already holds people, agents or cases, and the demo would add accounts with a published "
    "password. Nothing was changed. Give the demo a home of its own: set CASEKEEP_HOME to a new folder, "
    "and leave DATABASE_URL unset."
)


@action
def seed() -> int:
    """How many stories were added."""
    # The lock that adding an actor takes, so that nobody real arrives between the check and the cast.
    lock_names(["actors"])
    if not is_demo():
        if Actor.objects.exists() or Case.objects.exists():
            raise Conflict(NOT_EMPTY, code="not_empty")
        with clock.shifted(-FOUNDED):
            cast.set_up()
        journal.append(STREAM, "demo.started", by=None, at=clock.now())

    told = set(Event.objects.filter(stream=STREAM).values_list("data__story", flat=True))
    new = [story for story in STORIES if _name(story) not in told]
    for story in sorted(new, key=lambda story: -story.BEGAN):
        with clock.shifted(-story.BEGAN), Stage() as stage:
            story.tell(stage)
        journal.append(STREAM, "demo.story_added", by=None, at=clock.now(), story=_name(story))
    return len(new)


def _name(story: ModuleType) -> str:
    return story.__name__.rpartition(".")[2]
