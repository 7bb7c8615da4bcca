"""The routes that `CasekeepStore` calls. Reads are POSTs too, since namespaces and keys must stay out of URLs."""

from casekeep.integrations.graphs.memory import reading, writing
from casekeep.integrations.graphs.memory.shapes import (
    MemoryAddress,
    MemoryGet,
    MemoryItems,
    MemoryNamespaces,
    MemoryPut,
    MemorySearch,
    MemoryWritten,
    NamespaceSearch,
)
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import WORKERS
from core.rules.types import Reply
from retention.models import Record

routes = Routes("LangGraph memory")


def show_written(record: Record, by: Actor) -> MemoryWritten:
    return MemoryWritten(record=record.pk)


@routes.post("memory/put", WORKERS, show=show_written)
def put_memory(by: Actor, body: MemoryPut) -> Record:
    """Write an item, in place of any with the same namespace and key."""
    return writing.put(asked=body, by=by)


@routes.post("memory/get", WORKERS)
def get_memory(by: Actor, body: MemoryGet) -> MemoryItems:
    """Read an item. There is no result if it is absent, stale or withheld from you."""
    return reading.get(body, by)


@routes.post("memory/search", WORKERS)
def search_memory(by: Actor, body: MemorySearch) -> MemoryItems:
    """Search the items under a namespace prefix."""
    return reading.search(body, by)


@routes.post("memory/namespaces", WORKERS)
def list_memory_namespaces(by: Actor, body: NamespaceSearch) -> MemoryNamespaces:
    """List the namespaces that hold an item which you may read."""
    return reading.list_namespaces(body, by)


@routes.post("memory/delete", WORKERS)
def delete_memory(by: Actor, body: MemoryAddress) -> Reply:
    """Delete an item. Under a hold, it is hidden now and destroyed when the hold is released."""
    writing.delete(asked=body, by=by)
    return Reply()
