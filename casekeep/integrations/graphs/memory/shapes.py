"""What `CasekeepStore` sends and gets, and what an item's record holds."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field

from casekeep.integrations.graphs.memory.matching import checked_filter
from casekeep.integrations.graphs.shapes import Thread
from cases.rules.inputs import Lines
from core.rules.types import Count, Flag, Key, Name, Names, Reply, Request, Time

MAX_DEPTH, MAX_PAGE = 32, 1000

Namespace = Annotated[list[Annotated[str, Field(min_length=1, max_length=2000)]], Field(max_length=MAX_DEPTH)]
ItemKey = Annotated[str, Field(max_length=2000)]
# Up to a hundred years.
Minutes = Annotated[float, Field(gt=0, le=52_560_000, strict=True)]
PageSize = Annotated[Count, Field(le=MAX_PAGE)]


class MemoryContent(Request):
    """The order of the first two fields is relied on by `reading.list_namespaces`."""

    namespace: Namespace
    key: ItemKey
    value: dict[str, Any]
    first_written_at: Time | None = None
    ttl_minutes: Minutes | None = None
    searchable: Flag = True


class MemoryThread(Thread):
    """The thread that is running."""

    subjects: Lines = []
    follows: Annotated[list[UUID], Field(max_length=100)] = []
    """The checkpoints that the running node started from."""
    has_id: Flag = False
    """The run names its thread, so a case can keep track of what that has read."""
    saved_here: Flag = False
    """Casekeep is its checkpointer, so its case is opened if its first checkpoint has yet to arrive."""


class MemoryAddress(Request):
    workflow: Key
    namespace: Namespace
    key: ItemKey


class MemoryPut(MemoryAddress):
    value: dict[str, Any]
    ttl_minutes: Minutes | None = None
    """It expires this long after it was last written or refreshed, or sooner if its class says so."""
    searchable: Flag = True
    """Whether a `query` can find it."""
    subjects: Lines = []
    parents: Annotated[list[UUID], Field(max_length=200)] = []
    purposes: Names = []
    retention_class: Name | None = None
    during: MemoryThread | None = None


class MemoryGet(MemoryAddress):
    refresh_ttl: Flag = True
    during: MemoryThread | None = None


class MemorySearch(Request):
    workflow: Key
    prefix: Namespace = []
    filter: Annotated[dict[str, Any], AfterValidator(checked_filter)] = {}
    """Fields of the value. Each is a value to equal, or uses $eq, $ne, $gt, $gte, $lt or $lte."""
    query: str = ""
    """Items that have any of its first eight words are found, those with the most first. No model is used."""
    limit: PageSize = 10
    offset: Count = 0
    refresh_ttl: Flag = True
    during: MemoryThread | None = None


class NamespaceCondition(Request):
    match_type: Literal["prefix", "suffix"]
    path: Namespace
    """A `*` stands for any one label."""


class NamespaceSearch(Request):
    workflow: Key
    conditions: Annotated[list[NamespaceCondition], Field(max_length=20)] = []
    max_depth: Count | None = None
    limit: PageSize = 100
    offset: Count = 0


class MemoryItem(Reply):
    record: UUID
    namespace: list[str]
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    score: float | None
    """The share of the query's words that it has."""


class MemoryItems(Reply):
    results: list[MemoryItem]
    more: bool
    about_others: int
    """How many are about someone who is not a subject of the running thread."""


class MemoryNamespaces(Reply):
    results: list[list[str]]
    more: bool


class MemoryWritten(Reply):
    record: UUID
