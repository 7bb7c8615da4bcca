"""Other people's identifiers in a package's records, for staff to black out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from retention.models import Record, Subject
from retention.queries.access import Reader, Reading
from retention.queries.discovery import found_in
from retention.queries.requests import TASK
from retention.queries.subjects import hashes_of, parse
from retention.rules import blackouts
from retention.rules.identifiers import EMAIL

MAX_SUGGESTIONS = 20
# Shorter than this, the value of an identifier such as `customer:7` could be any number.
MIN_LENGTH = 4


@dataclass(frozen=True)
class Requester:
    rows: Sequence[int]

    def goes_by(self, identifier: str) -> bool:
        hashes = hashes_of(identifier)
        return not self._keys.isdisjoint([*hashes.exact, *hashes.folded])

    @cached_property
    def _keys(self) -> set[str]:
        return {key for row in Subject.objects.filter(pk__in=self.rows).values_list("key", "alias") for key in row}


def suggestions(
    readings: Sequence[Reading], requester: Requester, reader: Reader, *, hidden: Iterable[str]
) -> dict[UUID, list[str]]:
    """For each record, what it still shows of other people's identifiers, and of words `hidden` in other records."""
    tasks = Record.objects.filter(folder__in={each.record.folder_id for each in readings}, kind=TASK, size__lte=65_536)
    listed: dict[UUID, set[str]] = {}
    for id, task in (read := reader.read_all(tasks)).items():
        others = (each for each in read.texts(id, "subjects") if not requester.goes_by(each))
        listed.setdefault(task.record.folder_id, set()).update(map(_as_written, others))
    hidden, suggested = list(hidden), {}
    for reading in readings:
        content = reading.content
        found = [each.written for each in found_in(content) if each.certain and not requester.goes_by(each.identifier)]
        candidates = {
            each.lower(): each for each in (*hidden, *sorted(listed.get(reading.record.folder_id, ())), *found)
        }
        text = "\0".join(blackouts.texts_in(content))
        shown = [each for each in candidates.values() if each.strip() and blackouts.pattern_of(each).search(text)]
        suggested[reading.record.pk] = shown[:MAX_SUGGESTIONS]
    return suggested


def _as_written(identifier: str) -> str:
    """Text seldom gives an identifier's prefix."""
    read = parse(identifier)
    value = read.value if read.kind == EMAIL else read.spelling.partition(":")[2]
    return value if len(value) >= MIN_LENGTH else read.spelling
