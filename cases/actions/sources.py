"""Saying which version of a source is current. Cases find out when the gate next runs."""

from datetime import datetime

from cases.actions.turns import Turn
from cases.models import Source
from cases.queries.sources import uri_keys, version_keys
from core import clock
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action, lock_names
from retention.models import Lookup


@action
def declare_version(*, uri: str, version: str, by: Actor | None, as_of: datetime | None = None) -> Source:
    """With no `by`, a connector read it, beginning at `as_of`."""
    if by:
        by.require(Role.SOURCE)
    uris, versions = uri_keys(uri), version_keys(uri, version)
    lock_names(uris)
    now = clock.now()
    source = Source.objects.filter(uri__in=uris).first() or Source(uri=_most_cited(uris), generation=0)
    if as_of and source.generation and as_of < source.confirmed_at:
        return source
    if source.version not in versions:
        source.generation, source.changed_at = source.generation + 1, now
    source.version, source.confirmed_at = versions[0], as_of or now
    source.save()
    return source


def _most_cited(uris: list[str]) -> str:
    """A source is swept once nothing cites its hash, and older citations lack the newer keys' hashes."""
    return max(uris, key=lambda uri: Lookup.objects.filter(key=uri).count()) if len(uris) > 1 else uris[0]


def queue_read(turn: Turn) -> None:
    """Ask whichever connectors know the case's sources to read their versions."""
    if turn.case.sources_due_at is None or turn.case.sources_due_at > turn.now:
        turn.change(sources_due_at=turn.now)
