"""Where a thread stands, for its case's page."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Q

from casekeep.graphs import reading
from casekeep.graphs.models import Entry
from casekeep.graphs.showing import Showing
from core.errors import Problem
from retention.queries.access import Reader

MOST_CHANNELS, MOST_INTERRUPTS = 30, 10
# LangGraph's own channels, which only route between nodes.
_ROUTING = ("branch:", "join:", "__pregel")


@dataclass
class Glance:
    checkpoints: int
    saved_at: datetime | None
    step: int | None = None
    waiting: bool = False
    interrupts: list[Any] = field(default_factory=list)
    # A guarded call stopped it. What that waits for may since have come, so the outcomes say it better.
    guarded: bool = False
    # None if it is withheld.
    state: dict[str, Any] | None = None
    # Channels that are kept as their changes, which only the graph's own reducer can add up.
    changes: dict[str, list[Any]] = field(default_factory=dict)
    record: UUID | None = None


def glance_at(case_id: UUID, reader: Reader) -> Glance | None:
    """None if the case is no thread."""
    if not Entry.objects.filter(case=case_id).exists():
        return None
    live, listed = reading.live(case_id, reader.now), Q(is_checkpoint=True, pruned=False)
    glance = Glance(**live.aggregate(checkpoints=Count("pk", filter=listed), saved_at=Max("record__created_at")))
    latest = live.filter(listed, nested=False).order_by("-checkpoint").first()
    try:
        found = reading.saved_checkpoints(case_id, [latest.checkpoint] if latest else [], reader)
    except Problem:
        return glance
    for saved in found:
        own, showing = saved.checkpoint, Showing(case_id, reader)
        metadata = showing.show(own.metadata, own.uses)
        step = metadata.get("step") if isinstance(metadata, dict) else None
        glance.step, glance.record = step if isinstance(step, int) else None, latest.pk if latest else None
        stopped = [part for part in {part.task: part for part in saved.writes}.values() if part.interrupted]
        glance.waiting = bool(stopped)
        for part in stopped[:MOST_INTERRUPTS]:
            for written in showing.written(part, "__interrupt__"):
                each = written if isinstance(written, list) else [written]
                glance.interrupts += [one.get("value", one) if isinstance(one, dict) else one for one in each]
        own_asks = [one for one in glance.interrupts if not (isinstance(one, dict) and one.get("type") == "casekeep")]
        glance.interrupts, glance.guarded = own_asks, len(own_asks) < len(glance.interrupts)
        names = [name for name in own.channels if not name.startswith(_ROUTING)][:MOST_CHANNELS]
        glance.state = {name: showing.show(own.channels[name], own.uses) for name in names}
        if rebuilt := [name for name in own.rebuilds or () if name not in own.channels][:MOST_CHANNELS]:
            line = reading.ancestors(case_id, own.parent, now=reader.now, limit=5) if own.parent else []
            parts = [
                part for each in reversed(reading.saved_checkpoints(case_id, line, reader)) for part in each.writes
            ]
            glance.changes = {
                name: [one for part in parts[-10:] for one in showing.written(part, name)] for name in rebuilt
            }
    return glance
