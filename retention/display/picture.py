"""A record's lineage, laid out in rows for an SVG. However large the lineage, the picture is small."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.utils.text import Truncator

from core.web.display.tones import tone_of
from core.web.display.values import label
from retention.models import Record
from retention.queries.access import Reader, Reading, folders_open_to
from retention.queries.lineage import children_of, parent_ids, parents_of
from retention.rules.vocabulary import REASON

ACROSS = 3
GENERATIONS = ("Made from it", "Made from those", "A step further")
HEIGHT, STEP_X, STEP_Y = 46, 160, 80


@dataclass(frozen=True)
class Node:
    # None for the box that stands for the rest of its row.
    id: UUID | None
    name: str
    note: str
    style: str
    # The middle of its top edge.
    x: int
    y: int


@dataclass(frozen=True)
class Picture:
    rows: list[tuple[str, list[Node]]]
    arrows: list[str]
    width: int
    height: int
    # Whether the lineage goes on below the last row.
    cut: bool


def draw(record: Record, reader: Reader) -> Picture:
    records = Record.objects.filter(folders_open_to(reader.by)).exclude(kind=REASON).defer("body")
    levels = [
        ("Its parents", *_row(records.filter(pk__in=parents_of([record.pk])), reader)),
        ("This record", *_row(Record.objects.filter(pk=record.pk).defer("body"), reader)),
    ]

    def below() -> QuerySet[Record]:
        drawn = [each.record.pk for _, shown, _ in levels for each in shown]
        return records.filter(pk__in=children_of([each.record.pk for each in levels[-1][1]])).exclude(pk__in=drawn)

    for title in GENERATIONS:
        levels.append((title, *_row(below(), reader)))
    cut = below().exists()
    levels = [level for level in levels if level[1]]
    width = STEP_X * max(len(shown) + bool(more) for _, shown, more in levels)
    rows = []
    for depth, (title, shown, more) in enumerate(levels):
        left, y = (width - STEP_X * (len(shown) + bool(more) - 1)) // 2, 2 + depth * STEP_Y
        nodes = [_node(each, record, left + place * STEP_X, y) for place, each in enumerate(shown)]
        rest = [Node(None, f"{more:,} more", "not drawn", "more", left + len(shown) * STEP_X, y)] if more else []
        rows.append((title, nodes + rest))
    arrows = _arrows([node for _, nodes in rows for node in nodes])
    return Picture(rows, arrows, width, (len(rows) - 1) * STEP_Y + HEIGHT + 4, cut)


def _row(records: QuerySet[Record], reader: Reader) -> tuple[list[Reading], int]:
    """Those that fit, and how many more there are."""
    count = records.count()
    shown = reader.read_all(records.order_by("created_at", "pk")[: ACROSS if count <= ACROSS else ACROSS - 1])
    return list(shown.values()), count - len(shown)


def _node(reading: Reading, focus: Record, x: int, y: int) -> Node:
    record = reading.record
    state = reading.withheld.value if reading.withheld and reading.withheld.gone else record.status
    note = label(state) + ("" if record.folder_id == focus.folder_id else ", other case")
    name = Truncator(label(record.kind)).chars(16) + (f" v{record.version}" if record.version > 1 else "")
    return Node(record.pk, name, note, "focus" if record.pk == focus.pk else f"tone-{tone_of(state)}", x, y)


def _arrows(nodes: Sequence[Node]) -> list[str]:
    placed = {node.id: node for node in nodes if node.id}
    links = parent_ids(list(placed), among=list(placed))
    pairs = [(placed[parent], placed[child]) for child, parents in links.items() for parent in parents]
    # An arrow within a row, or past one, would cross the boxes between.
    return [
        f"M{a.x} {a.y + HEIGHT}C{a.x} {b.y - 12} {b.x} {a.y + HEIGHT + 6} {b.x} {b.y - 6}v5"
        for a, b in pairs
        if b.y - a.y == STEP_Y
    ]
