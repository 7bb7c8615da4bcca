"""The sources that a case cites, beside what is known of them now."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import ValidationError

from cases.models import Case, Source
from cases.rules.facts import SourceFacts
from cases.rules.inputs import CitedSource
from core import keys, prepared
from retention.models import Record


def uri_keys(uri: str) -> list[str]:
    """A record that cites it is looked up by them all, since a sweep can only compare hashes."""
    return keys.pseudonyms("source", uri)


def version_keys(uri: str, version: str) -> list[str]:
    return keys.pseudonyms("source version", uri, version)


def fields_of(record: Record | None) -> dict[str, Any]:
    """For Casekeep's own rules. A record may have been destroyed, or corrected to anything."""
    return record.content if record and isinstance(record.content, dict) else {}


@dataclass(frozen=True)
class Citation:
    cited: CitedSource
    observed_at: datetime
    current: Source | None
    facts: SourceFacts


@dataclass(frozen=True)
class Sources:
    citations: list[Citation]
    target_uri: str | None
    target: Source | None

    @property
    def target_version(self) -> str | None:
        """The version of the target that the worker last said it read."""
        return next((each.cited.version for each in self.citations if each.facts.is_target), None)

    @property
    def target_generation(self) -> int:
        return self.target.generation if self.target else 1

    @property
    def confirmed_at(self) -> datetime | None:
        known = [self.target] if self.target_uri else [citation.current for citation in self.citations]
        times = [source.confirmed_at for source in known if source]
        return min(times) if times and len(times) == len(known) else None

    def target_differs(self, *, generation: int, version: str | None) -> bool:
        """Whether the target is no longer what a proposal was bound to."""
        if version is not None and self.target_uri:
            if self.target:
                return self.target.version not in version_keys(self.target_uri, version)
            return self.target_version not in (None, version)
        return self.target_generation != generation

    def target_moved_since(self, moment: datetime) -> bool:
        uncited = self.target_version is None
        return uncited and self.target is not None and self.target.generation > 1 and self.target.changed_at > moment


def sources_of(case: Case) -> Sources:
    records = {record.pk: record for record in _contents([id for id in (case.task_id, case.citing_id) if id])}
    citing = records[case.citing_id] if case.citing_id else None
    target_uri = fields_of(records[case.task_id]).get("target")
    try:
        cited = [CitedSource.model_validate(source) for source in fields_of(citing).get("sources") or ()]
    except ValidationError:
        cited = []
    uris = {source.uri for source in cited} | ({target_uri} if target_uri else set())
    by_key = {key: uri for uri in uris for key in uri_keys(uri)}
    current = {by_key[source.uri]: source for source in _declared(list(by_key))} if by_key else {}
    citations = [
        _cite(source, citing.created_at, current.get(source.uri), is_target=source.uri == target_uri)
        for source in cited
        if citing
    ]
    return Sources(citations, target_uri, current.get(target_uri))


@prepared.Query
def _contents(record_ids: list[UUID]) -> QuerySet[Record]:
    return Record.objects.only("body", "created_at").filter(pk__any=record_ids)


@prepared.Query
def _declared(uris: list[str]) -> QuerySet[Source]:
    return Source.objects.filter(uri__any=uris)


def _cite(cited: CitedSource, cited_at: datetime, current: Source | None, *, is_target: bool) -> Citation:
    observed_at = min(cited.observed_at or cited_at, cited_at)
    changed = current is not None and current.version not in version_keys(cited.uri, cited.version)
    fresh_at = max(observed_at, current.confirmed_at) if current and not changed else observed_at
    facts = SourceFacts(is_target=is_target, changed=changed, fresh_at=fresh_at, max_age=cited.max_age)
    return Citation(cited, observed_at, current, facts)
