"""The sources that a case cites, beside what is known of them now."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import ValidationError

from cases.models import Case, Source
from cases.rules.facts import SourceFacts
from cases.rules.inputs import CitedSource
from cases.rules.source_versions import SourceRead, is_ahead
from core import keys
from core.db import prepared
from retention.models import Lookup, Record

# How many of a case's citing checkpoints are looked through, to tell a newer version from an older.
MAX_CHECKPOINTS_COMPARED = 50


def uri_keys(uri: str) -> list[str]:
    """The hashes of a URI under every key. Citations store them all, because hash cleanup can only compare hashes."""
    return keys.pseudonyms("source", uri)


def version_keys(uri: str, version: str) -> list[str]:
    return keys.pseudonyms("source version", uri, version)


def fields_of(record: Record | None) -> dict[str, Any]:
    """A record's fields, with no access check, for Casekeep's own rules. Empty if it is destroyed or not an object."""
    return record.content if record and isinstance(record.content, dict) else {}


@dataclass(frozen=True)
class Citation:
    cited: CitedSource
    observed_at: datetime
    current: Source | None
    facts: SourceFacts
    # Its version is not the declared one, and may be newer.
    ahead: bool
    # Its connector failed to read it, and nobody has confirmed it since.
    unanswered: bool

    def freshness(self, now: datetime) -> str:
        if self.facts.changed:
            return "changed"
        if self.facts.stale(now):
            return "stale"
        return "unconfirmed" if self.ahead or self.unanswered else "current" if self.current else "unchecked"


@dataclass(frozen=True)
class Sources:
    citations: list[Citation]
    target_uri: str | None
    target: Source | None

    @property
    def uris(self) -> set[str]:
        return {citation.cited.uri for citation in self.citations} | set(filter(None, [self.target_uri]))

    @property
    def target_version(self) -> str | None:
        """The version of the target that the worker last said it read."""
        return next((each.cited.version for each in self.citations if each.facts.is_target), None)

    @property
    def target_generation(self) -> int:
        return self.target.generation if self.target else 1

    @property
    def confirmed_at(self) -> datetime | None:
        if any(each.ahead and (each.facts.is_target or not self.target_uri) for each in self.citations):
            return None
        known = [self.target] if self.target_uri else [citation.current for citation in self.citations]
        times = [source.confirmed_at for source in known if source]
        return min(times) if times and len(times) == len(known) else None

    def target_differs(self, *, generation: int, version: str | None) -> bool:
        """Whether the target is no longer what a proposal was bound to."""
        if version is not None and self.target_uri:
            if self.target and not any(each.ahead and each.facts.is_target for each in self.citations):
                return self.target.version not in version_keys(self.target_uri, version)
            return self.target_version not in (None, version)
        return self.target_generation != generation

    def target_moved_since(self, moment: datetime) -> bool:
        uncited = self.target_version is None
        return uncited and self.target is not None and self.target.generation > 1 and self.target.changed_at > moment


def is_unanswered(source: Source) -> bool:
    return source.unanswered_at is not None and (not source.generation or source.unanswered_at > source.confirmed_at)


def cited_in(record: Record | None) -> list[CitedSource]:
    try:
        return [CitedSource.model_validate(source) for source in fields_of(record).get("sources") or ()]
    except ValidationError:
        return []


def known_sources(uris: set[str]) -> dict[str, Source]:
    """The rows of those that have one. One that a connector has only failed to read is at generation 0."""
    by_key = {key: uri for uri in uris for key in uri_keys(uri)}
    return {by_key[source.uri]: source for source in _declared(list(by_key))} if by_key else {}


def sources_of(case: Case) -> Sources:
    records = {record.pk: record for record in _contents([id for id in (case.task_id, case.citing_id) if id])}
    citing = records[case.citing_id] if case.citing_id else None
    target_uri = fields_of(records[case.task_id]).get("target")
    cited = cited_in(citing)
    known = known_sources({source.uri for source in cited} | ({target_uri} if target_uri else set()))
    current = {uri: source for uri, source in known.items() if source.generation}
    read_later = {
        each.uri: source
        for each in cited
        if citing and (source := current.get(each.uri)) and _observed_at(each, citing) > source.confirmed_at
        if source.version not in version_keys(each.uri, each.version)
    }
    ahead = _ahead_of(case, read_later, target_uri) if read_later else set()
    citations = [
        _cite(source, citing, known.get(source.uri), is_target=source.uri == target_uri, ahead=source.uri in ahead)
        for source in cited
        if citing
    ]
    return Sources(citations, target_uri, current.get(target_uri or ""))


@prepared.Query
def _contents(record_ids: list[UUID]) -> QuerySet[Record]:
    return Record.objects.only("body", "created_at").filter(pk__any=record_ids)


@prepared.Query
def _declared(uris: list[str]) -> QuerySet[Source]:
    return Source.objects.filter(uri__any=uris)


def _observed_at(cited: CitedSource, citing: Record) -> datetime:
    return min(cited.observed_at or citing.created_at, citing.created_at)


def _cite(cited: CitedSource, citing: Record, known: Source | None, *, is_target: bool, ahead: bool) -> Citation:
    observed_at, current = _observed_at(cited, citing), known if known and known.generation else None
    differs = current is not None and current.version not in version_keys(cited.uri, cited.version)
    fresh_at = max(observed_at, current.confirmed_at) if current and not differs else observed_at
    facts = SourceFacts(is_target=is_target, changed=differs and not ahead, fresh_at=fresh_at, max_age=cited.max_age)
    return Citation(cited, observed_at, current, facts, ahead, unanswered=known is not None and is_unanswered(known))


def _ahead_of(case: Case, sources: dict[str, Source], target_uri: str | None) -> set[str]:
    """The URIs of those sources of which the case's checkpoints show it to have read a version not yet declared."""
    lookups = Lookup.objects.filter(folder=case.pk, key__any=[key for uri in sources for key in uri_keys(uri)])
    citing = case.checkpoints.filter(record__in=lookups.values("record")).order_by("-number")
    checkpoints = list(citing.select_related("record")[:MAX_CHECKPOINTS_COMPARED])
    reads = defaultdict(list)
    for record in (checkpoint.record for checkpoint in reversed(checkpoints)):
        for cited in cited_in(record):
            reads[cited.uri].append(SourceRead(cited.version, _observed_at(cited, record), bool(cited.observed_at)))

    def judge(uri: str, source: Source) -> bool:
        hashes = {key: read.version for read in reads[uri] for key in version_keys(uri, read.version)}
        target_moved = uri == target_uri and source.generation > 1 and source.changed_at > case.opened_at
        return is_ahead(
            reads[uri],
            declared=hashes.get(source.version),
            replaced=[hashes[key] for key in source.earlier_versions if key in hashes],
            confirmed_at=source.confirmed_at,
            may_start_ahead=len(checkpoints) < MAX_CHECKPOINTS_COMPARED and not target_moved,
        )

    return {uri for uri, source in sources.items() if judge(uri, source)}
