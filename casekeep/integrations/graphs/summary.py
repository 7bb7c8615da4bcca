"""A summary of a thread, for its case's page."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Q

from casekeep.integrations.graphs import reading
from casekeep.integrations.graphs.formatting import MessageFormatter, ValueFormatter
from casekeep.integrations.graphs.models import Entry
from core.errors import Problem
from retention.queries.access import Reader, Reading
from retention.rules.vocabulary import GRAPH_KINDS

MAX_CHANNELS, MAX_INTERRUPTS = 30, 10
# LangGraph's own channels, which only route between nodes.
_ROUTING = ("branch:", "join:", "__pregel")


@dataclass
class ThreadSummary:
    checkpoints: int
    saved_at: datetime | None
    step: int | None = None
    waiting: bool = False
    interrupts: list[Any] = field(default_factory=list)
    # A guarded call interrupted it. That wait may since have ended, so the page shows the outcomes instead.
    guarded: bool = False
    # None if it is withheld.
    state: dict[str, Any] | None = None
    # Channels that are kept as their changes, which only the graph's own reducer can add up.
    changes: dict[str, list[Any]] = field(default_factory=dict)
    # The channel of that name, which is then left out of `state`.
    messages: list[Any] = field(default_factory=list)
    record: UUID | None = None


def summarise_thread(case_id: UUID, reader: Reader) -> ThreadSummary | None:
    """None if the case is no thread."""
    if not Entry.objects.filter(case=case_id).exists():
        return None
    live, listed = reading.live(case_id, reader.now), Q(is_checkpoint=True, pruned=False)
    totals = live.aggregate(checkpoints=Count("pk", filter=listed), saved_at=Max("record__created_at"))
    summary = ThreadSummary(**totals)
    latest = live.filter(listed, nested=False).order_by("-checkpoint").first()
    try:
        found = reading.saved_checkpoints(case_id, [latest.checkpoint] if latest else [], reader)
    except Problem:
        return summary
    for saved in found:
        checkpoint, formatter = saved.checkpoint, ValueFormatter(case_id, reader)
        metadata = formatter.show(checkpoint.metadata, checkpoint.uses)
        step = metadata.get("step") if isinstance(metadata, dict) else None
        summary.step, summary.record = step if isinstance(step, int) else None, latest.pk if latest else None
        stopped = [part for part in {part.task: part for part in saved.writes}.values() if part.interrupted]
        summary.waiting = bool(stopped)
        for part in stopped[:MAX_INTERRUPTS]:
            for written in formatter.written(part, "__interrupt__"):
                each = written if isinstance(written, list) else [written]
                for value in (one.get("value", one) if isinstance(one, dict) else one for one in each):
                    if isinstance(value, dict) and value.get("type") == "casekeep":
                        summary.guarded = True
                    else:
                        summary.interrupts.append(value)
        names = [name for name in checkpoint.channels if not name.startswith(_ROUTING)][:MAX_CHANNELS]
        if "messages" in names:
            shown = MessageFormatter(case_id, reader).show(checkpoint.channels["messages"], checkpoint.uses)
            if isinstance(shown, list):
                summary.messages = shown
                names.remove("messages")
        summary.state = {name: formatter.show(checkpoint.channels[name], checkpoint.uses) for name in names}
        if rebuilt := [name for name in checkpoint.rebuilds or () if name not in checkpoint.channels][:MAX_CHANNELS]:
            parent = checkpoint.parent
            ancestors = reading.ancestors(case_id, parent, now=reader.now, limit=5) if parent else []
            earlier = reading.saved_checkpoints(case_id, ancestors, reader)
            parts = [part for each in reversed(earlier) for part in each.writes]
            summary.changes = {
                name: [one for part in parts[-10:] for one in formatter.written(part, name)] for name in rebuilt
            }
    return summary


def readable_record(reading: Reading, reader: Reader) -> dict[str, Any] | None:
    """One of a thread's records, with the pieces that it refers to in their places. None for any other record."""
    if reading.record.kind not in GRAPH_KINDS or not isinstance(content := reading.content, dict):
        return None
    formatter, uses = ValueFormatter(reading.record.folder_id, reader), [UUID(id) for id in content.get("uses", ())]
    return {name: formatter.show(value, uses) for name, value in content.items() if name != "uses"}
