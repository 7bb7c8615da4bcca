"""Which records a package holds. All its content is read through here, so none escapes staff's choices."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from uuid import UUID

from core.db import clock
from core.models import Actor
from retention.models import PrivacyRequest
from retention.queries import packages
from retention.queries.access import Reader
from retention.queries.packages import PackagedRecord


class Item(NamedTuple):
    id: UUID
    kind: str
    first_version: UUID
    size: int


class Contents:
    """Holds the records' identifiers, oldest first, and none of their content. Raises if there is no package."""

    def __init__(self, request: PrivacyRequest, by: Actor) -> None:
        self.request, self.by = request, by
        self.cover = packages.cover(request, Reader(by, clock.now()))
        self.items: dict[UUID, Item] = {}
        self.by_folder: dict[UUID, list[Item]] = defaultdict(list)
        self._latest: dict[UUID, UUID] = {}
        rows = packages.contents(request).order_by("created_at", "version", "pk")
        for id, folder, kind, series, size in rows.values_list("pk", "folder", "kind", "series", "size").iterator():
            self.items[id] = Item(id, sys.intern(kind), series or id, size)
            self.by_folder[folder].append(self.items[id])
            if series:
                self._latest[series] = id

    def latest(self, id: UUID) -> UUID:
        """The last version of this record that was released."""
        return self._latest.get(self.items[id].first_version if id in self.items else id, id)

    def read(self, ids: Iterable[UUID | None]) -> Iterator[PackagedRecord]:
        """Those of these that are in the package."""
        return packages.read(self.request, [id for id in ids if id and id in self.items], self.by)
