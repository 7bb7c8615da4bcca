"""Reading and keeping a case's context: its brief, records, waits and sources."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict
from uuid import UUID

from casekeep_client.session import CaseSession
from casekeep_client.shapes import Brief, ContextRecord, Record, SourceVersion, Wait
from casekeep_client.steps import Steps
from casekeep_client.transport import Json, Transport

MAX_PAGE_SIZE = 200


class RecordOptions(TypedDict, total=False):
    kind: str
    """Any name, such as `summary` or `log`. By default, `note`."""
    pinned: bool
    """Every brief holds it, however small."""
    findings: Sequence[str]
    """The keys of the findings that a summary rests on."""
    lifetime: str
    """By default `workflow`, which lasts until the case has closed."""
    parents: Sequence[str | UUID]
    """The records that it was made from, so that it follows their correction and erasure."""
    subjects: Sequence[str]
    purposes: Sequence[str]
    sensitivity: str
    retention_class: str


def read_brief(session: CaseSession, outcome: str | None, max_chars: int | None) -> Steps[Brief]:
    params = {"outcome": outcome, "max_chars": max_chars}
    return Brief.read((yield from session.transport.request("GET", f"{session.path}/brief", params=params)))


def add_record(session: CaseSession, content: Any, options: RecordOptions) -> Steps[str]:
    body: Json = {"kind": "note", "lifetime": "workflow", "content": content, **options}
    if body["lifetime"] == "working":
        body["lease"] = session.require_lease()
    return str((yield from session.transport.request("POST", f"{session.path}/records", body))["id"])


def find_records(session: CaseSession, kind: str | None, q: str | None, limit: int) -> Steps[list[ContextRecord]]:
    found = yield from _read_list(session.transport, f"{session.path}/records", {"kind": kind, "q": q}, limit)
    return [ContextRecord.read(each) for each in found]


def read_record(transport: Transport, id: str | UUID) -> Steps[Record]:
    return Record.read((yield from transport.request("GET", f"/records/{UUID(str(id))}")))


def set_pinned(transport: Transport, id: str | UUID, pinned: bool) -> Steps[None]:
    yield from transport.request("POST", f"/records/{UUID(str(id))}/{'pin' if pinned else 'unpin'}", {})


def start_wait(session: CaseSession, description: str, until: datetime | timedelta, outcome: str | None) -> Steps[Wait]:
    if isinstance(until, timedelta):
        until = datetime.now(UTC) + until
    return Wait.read((yield from session.post("waits", description=description, until=until, outcome=outcome)))


def end_wait(transport: Transport, id: str | UUID, note: str | None) -> Steps[None]:
    yield from transport.request("POST", f"/waits/{UUID(str(id))}/end", {"note": note})


def declare_source(transport: Transport, uri: str, version: str | int) -> Steps[None]:
    yield from transport.request("POST", "/sources", {"uri": uri, "version": version})


def find_source(transport: Transport, uri: str) -> Steps[SourceVersion | None]:
    found = yield from transport.request("GET", "/sources", params={"uri": uri})
    return next(map(SourceVersion.read, found["results"]), None)


def _read_list(transport: Transport, path: str, params: Json, limit: int) -> Steps[list[Json]]:
    page = yield from transport.request("GET", path, params={**params, "limit": min(limit, MAX_PAGE_SIZE)})
    found: list[Json] = page["results"]
    while page["next"] and len(found) < limit:
        page = yield from transport.request("GET", page["next"])
        found += page["results"]
    return found[:limit]
