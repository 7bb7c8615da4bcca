"""The inbox's first page: the most pressing few of each kind."""

from dataclasses import dataclass, field

from casekeep.dashboard.inbox.front import Front, count_label
from casekeep.dashboard.inbox.rows import Details, load_rows
from casekeep.dashboard.inbox.section import AnySection, Item

PREVIEW_ROWS = 8


@dataclass
class SectionContents:
    section: AnySection
    count: int
    items: list[tuple[Item, Details]] = field(default_factory=list)

    @property
    def count_label(self) -> str:
        return count_label(self.count)


def load_inbox(front: Front) -> list[SectionContents]:
    """The sections that have rows, each with its first few."""
    inbox = {section: SectionContents(section, count) for section, count in front.counts.items()}
    first = [(section, pk) for section, pks in front.first(PREVIEW_ROWS).items() for pk in pks]
    for item, details in load_rows(front.reader, first):
        inbox[details.section].items.append((item, details))
    return [each for each in inbox.values() if each.items]
